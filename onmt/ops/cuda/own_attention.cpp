// Launches our attention kernels.
#include <ATen/ATen.h>
#include <fmt/format.h>

#include <bit>
#include <cmath>

#include "onmt/device/slow_path.h"
#include "onmt/ops/cuda/cuda_kernels.h"
#include "onmt/ops/cuda/kernel_call.h"
#include "onmt/ops/features.h"

namespace onmt::ops {
namespace {

constexpr unsigned kOwnFeatures =
    kCausal | kWindow | kDropout | kSharedHeads | kPositionBias | kFirstHeadWeights;

// Ours does without the tensor cores, so LibTorch's kernels overtake it as sentences grow. The
// memory-efficient one must pad them first, and so gains later.
constexpr std::int64_t kShortestForFlash = 64;
constexpr std::int64_t kLongestOwnSentence = 256;

// Set by shared memory in training, and by the lanes of a warp in decoding.
constexpr std::int64_t kWidestOwnHead = 128;
constexpr std::int64_t kWidestCachedHead = gpu::kWarpSize * gpu::kChunkSize;

// The kernels exist for heads of up to 32, 64 and 128 columns.
int tile_width(const Heads& heads) {
  return static_cast<int>(std::bit_ceil(std::max<std::uint64_t>(heads.width, 32)));
}

gpu::HeadLayout head_layout(const Heads& heads) {
  return {static_cast<int>(heads.query), static_cast<int>(heads.query / heads.key_value),
          static_cast<int>(heads.width), heads.query_scale()};
}

gpu::PositionBias position_bias(KernelCall& call, const RelativeTerms& relative,
                                const Tensor& query) {
  return {call.floats(relative.slopes), call.elements(relative.bias, query.scalar_type()),
          call.longs(relative.bucket_of), static_cast<int>(relative.reach)};
}

// `state` is the output and the log-sum-exp of each query's scores.
gpu::AttentionArguments attention_arguments(KernelCall& call, const QueryKeyValue& inputs,
                                            const std::vector<Tensor>& state,
                                            const Attention& attention) {
  return {.query = call.rows(inputs.query),
          .key = call.rows(inputs.key),
          .value = call.rows(inputs.value),
          .output = call.rows(state[0]),
          .log_sum_exp = call.floats(state[1]),
          .query_offsets = call.ints(attention.queries->device_offsets),
          .key_offsets = call.ints(attention.keys->device_offsets),
          .heads = head_layout(attention.heads),
          .causal = attention.causal,
          .window = static_cast<int>(attention.window),
          .mask = call.mask(attention.dropout),
          .bias = position_bias(call, attention.relative, inputs.query)};
}

Tensor contiguous_like(const Tensor& x, at::ScalarType dtype) {
  return at::empty(x.sizes(), x.options().dtype(dtype));
}

}  // namespace

bool CudaKernels::uses_own(const Attention& attention) const {
  if (!uses(Fusion::attention) || !needs_only(attention, kOwnFeatures) ||
      attention.heads.width > kWidestOwnHead || !is_whole_chunks(attention.heads.width)) {
    return false;
  }
  const std::int64_t longest = std::max(attention.queries->longest, attention.keys->longest);
  if (uses_flash(attention)) return longest < kShortestForFlash;
  // At any length, ours is still far quicker than the portable version.
  return longest <= kLongestOwnSentence || !uses_efficient(attention);
}

Attended CudaKernels::attend(const QueryKeyValue& inputs, const Attention& attention) const {
  if (!uses_own(attention)) return LibTorchKernels::attend(inputs, attention);
  const Tensor& query = inputs.query;
  if (attention.keys->longest > kLongestOwnSentence && !query.is_meta()) {
    note_slow_path(fmt::format(
        "with these settings, attention over more than {} tokens does without the tensor cores",
        kLongestOwnSentence));
  }
  const Tensor output = contiguous_like(query, query.scalar_type());
  Attended attended{output,
                    {output, at::empty({query.size(0), attention.heads.query},
                                       query.options().dtype(at::kFloat))}};
  const int width = tile_width(attention.heads);
  KernelCall call(launcher_.get(), Fusion::attention, "attend", query, width);
  call.run({.blocks = attention.queries->count() * attention.heads.query,
            .blocks_y = divide_up(attention.queries->longest, gpu::kTileSize),
            .threads = gpu::kAttentionThreads,
            .shared_bytes = gpu::attention_bytes(width)},
           attention_arguments(call, inputs, attended.state, attention));
  return attended;
}

void CudaKernels::attend_backward(const Tensor& gradient, const QueryKeyValue& inputs,
                                  const Attended& attended, const Attention& attention,
                                  const QueryKeyValue& gradients) const {
  if (!uses_own(attention)) {
    return LibTorchKernels::attend_backward(gradient, inputs, attended, attention, gradients);
  }
  const Tensor partial =
      attention.keys->longest > gpu::kTileSize ? contiguous_like(gradient, at::kFloat) : Tensor();
  const int width = tile_width(attention.heads);
  KernelCall call(launcher_.get(), Fusion::attention, "attend_backward", gradient, width);
  call.run({.blocks = attention.queries->count() * attention.heads.key_value,
            .threads = gpu::kAttentionThreads,
            .shared_bytes = gpu::attention_backward_bytes(width)},
           gpu::AttentionBackwardArguments{
               .forward = attention_arguments(call, inputs, attended.state, attention),
               .grad_output = call.rows(gradient),
               .grad_query = call.rows(gradients.query),
               .grad_key = call.rows(gradients.key),
               .grad_value = call.rows(gradients.value),
               .partial_grad_query = call.rows(partial, at::kFloat),
               .grad_bias = call.floats(attention.relative.gradient)});
}

Tensor CudaKernels::attend_cached(const QueryKeyValue& inputs,
                                  const CachedAttention& attention) const {
  if (!uses(Fusion::cached_attention) || !needs_only(attention, kOwnFeatures) ||
      attention.heads.width > kWidestCachedHead || !is_whole_chunks(attention.heads.width)) {
    return LibTorchKernels::attend_cached(inputs, attention);
  }
  const std::int64_t queries = inputs.query.size(0);
  const int queries_per_warp = attention.group > 1 ? 4 : 1;
  const std::int64_t warps = queries / attention.group *
                             divide_up(attention.group, queries_per_warp) * attention.heads.query;
  Tensor output = contiguous_like(inputs.query, inputs.query.scalar_type());
  KernelCall call(launcher_.get(), Fusion::cached_attention, "attend_cached", output,
                  queries_per_warp);
  call.run(
      {.blocks = divide_up(warps * gpu::kWarpSize, gpu::kAttentionThreads),
       .threads = gpu::kAttentionThreads},
      gpu::CachedAttentionArguments{.query = call.rows(inputs.query),
                                    .key = call.rows(inputs.key),
                                    .value = call.rows(inputs.value),
                                    .output = call.rows(output),
                                    .rows = call.ints(attention.rows),
                                    .lengths = call.ints(attention.lengths),
                                    .first_head_weights = call.floats(attention.first_head_weights),
                                    .heads = head_layout(attention.heads),
                                    .bias = position_bias(call, attention.relative, inputs.query),
                                    .queries = static_cast<int>(queries),
                                    .longest = static_cast<int>(attention.rows.size(1)),
                                    .group = static_cast<int>(attention.group)});
  return output;
}

}  // namespace onmt::ops
