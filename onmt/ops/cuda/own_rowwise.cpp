// Launches our kernels that treat each token, or each weight, on its own.
#include <ATen/ATen.h>
#include <fmt/format.h>

#include <cmath>

#include "onmt/device/slow_path.h"
#include "onmt/ops/cuda/cuda_kernels.h"
#include "onmt/ops/cuda/kernel_call.h"

namespace onmt::ops {
namespace {

int row_count(const Tensor& x) { return static_cast<int>(x.size(0)); }
int column_count(const Tensor& x) { return static_cast<int>(x.size(1)); }

// Unlike empty_like, always contiguous.
Tensor same_shape(const Tensor& x) { return at::empty(x.sizes(), x.options()); }

Tensor per_row(const Tensor& x, std::int64_t columns, at::ScalarType dtype = at::kFloat) {
  return at::empty({x.size(0), columns}, x.options().dtype(dtype));
}

LaunchGrid thread_per_chunk(const Tensor& x) {
  const std::int64_t chunks = x.numel() / gpu::kChunkSize;
  return {.blocks = divide_up(chunks, gpu::kElementwiseThreads),
          .threads = gpu::kElementwiseThreads};
}

LaunchGrid block_per_row(const Tensor& x) {
  const std::int64_t warps = divide_up(x.size(1), gpu::kChunkSize * gpu::kWarpSize);
  return {.blocks = x.size(0),
          .threads = std::min<std::int64_t>(warps * gpu::kWarpSize, gpu::kMostRowThreads),
          .shared_bytes = gpu::kReductionBytes};
}

}  // namespace

bool CudaKernels::uses_own(Fusion fusion, const Tensor& x, std::int64_t width) const {
  if (!uses(fusion)) return false;
  if (is_whole_chunks(width)) return true;
  if (!x.is_meta()) {
    note_slow_path(fmt::format("our kernels take no width of {}, which is no multiple of {}", width,
                               gpu::kChunkSize));
  }
  return false;
}

// The generator pads its logits, but an ensemble's combined ones are not padded.
bool CudaKernels::uses_own_on_logits(Fusion fusion, const Tensor& logits) const {
  return uses_own(fusion, logits, lies_in_chunks(logits) ? gpu::kChunkSize : logits.size(1));
}

Tensor CudaKernels::embed(const Embedding& embedding, const Tensor& ids,
                          const Tensor& positions) const {
  if (!uses_own(Fusion::embedding, ids, embedding.table.size(1)))
    return LibTorchKernels::embed(embedding, ids, positions);
  Tensor output = at::empty({ids.size(0), embedding.table.size(1)}, embedding.table.options());
  const Sinusoids sinusoids = embedding.sinusoids.value_or(Sinusoids());
  KernelCall call(launcher_.get(), Fusion::embedding, "embed", output);
  call.run(thread_per_chunk(output),
           gpu::EmbeddingArguments{
               .table = call.rows(embedding.table),
               .ids = call.longs(ids),
               .positions = call.longs(positions),
               .learned = call.rows(embedding.learned),
               .output = call.rows(output),
               .rows = row_count(output),
               .width = column_count(output),
               .scale = embedding.scale,
               .last_learned = embedding.learned.defined() ? row_count(embedding.learned) - 1 : 0,
               .has_sinusoids = embedding.sinusoids.has_value(),
               .interleaved = sinusoids.interleaved,
               .first_position = static_cast<int>(sinusoids.first_position),
               .log_ratio = static_cast<float>(sinusoids.log_ratio)});
  return output;
}

Tensor CudaKernels::dropout(const Tensor& x, const Dropout& dropout, const Tensor& residual) const {
  if (dropout.rate == 0 || !uses_own(Fusion::dropout_norm, x, x.size(1))) {
    return LibTorchKernels::dropout(x, dropout, residual);
  }
  Tensor output = same_shape(x);
  KernelCall call(launcher_.get(), Fusion::dropout_norm, "dropout", x);
  call.run(thread_per_chunk(x), gpu::DropoutArguments{.input = call.rows(x),
                                                      .mask = call.mask(dropout),
                                                      .residual = call.rows(residual),
                                                      .output = call.rows(output),
                                                      .rows = row_count(x),
                                                      .width = column_count(x)});
  return output;
}

bool CudaKernels::uses_own_norm(const Tensor& x) const {
  constexpr std::int64_t kWidest = gpu::kMostRowThreads * gpu::kChunkSize;
  if (!uses_own(Fusion::dropout_norm, x, x.size(1))) return false;
  if (x.size(1) <= kWidest) return true;
  if (!x.is_meta()) note_slow_path(fmt::format("norms wider than {} are not fused", kWidest));
  return false;
}

Normalized CudaKernels::normalize(const Tensor& x, const Norm& norm) const {
  return uses_own_norm(x) ? add_normalize(x, {}, {}, norm) : LibTorchKernels::normalize(x, norm);
}

Tensor CudaKernels::normalize_backward(const Tensor& gradient, const Normalized& normalized,
                                       const Norm& norm, const Tensor& residual) const {
  return uses_own_norm(gradient)
             ? add_normalize_backward(gradient, normalized, norm, residual, {}).sum
             : LibTorchKernels::normalize_backward(gradient, normalized, norm, residual);
}

Normalized CudaKernels::add_normalize(const Tensor& branch, const Dropout& dropout,
                                      const Tensor& residual, const Norm& norm) const {
  if (!uses_own_norm(branch))
    return LibTorchKernels::add_normalize(branch, dropout, residual, norm);
  const Tensor sum = dropout.rate > 0 || residual.defined() ? same_shape(branch) : Tensor();
  Normalized result{sum.defined() ? sum : branch, same_shape(branch), per_row(branch, 1),
                    per_row(branch, 1)};
  KernelCall call(launcher_.get(), Fusion::dropout_norm, "add_normalize", branch);
  call.run(block_per_row(branch), gpu::NormArguments{.branch = call.rows(branch),
                                                     .mask = call.mask(dropout),
                                                     .residual = call.rows(residual),
                                                     .gain = call.rows(norm.gain),
                                                     .bias = call.rows(norm.bias),
                                                     .sum = call.rows(sum),
                                                     .output = call.rows(result.output),
                                                     .mean = call.floats(result.mean),
                                                     .inverse_std = call.floats(result.inverse_std),
                                                     .width = column_count(branch),
                                                     .epsilon = norm.epsilon});
  return result;
}

SumGradient CudaKernels::add_normalize_backward(const Tensor& gradient,
                                                const Normalized& normalized, const Norm& norm,
                                                const Tensor& residual,
                                                const Dropout& dropout) const {
  if (!uses_own_norm(gradient)) {
    return LibTorchKernels::add_normalize_backward(gradient, normalized, norm, residual, dropout);
  }
  // Enough to fill an H100. Each further block would only add to the weights' gradients again.
  constexpr std::int64_t kMostThreads = 128 << 10;
  LaunchGrid grid = block_per_row(gradient);
  grid.blocks = std::min(grid.blocks, kMostThreads / grid.threads);
  SumGradient result{same_shape(gradient), dropout.rate > 0 ? same_shape(gradient) : Tensor()};
  KernelCall call(launcher_.get(), Fusion::dropout_norm, "add_normalize_backward", gradient);
  call.run(grid, gpu::NormBackwardArguments{
                     .grad_output = call.rows(gradient),
                     .sum = call.rows(normalized.input),
                     .mean = norm.centres() ? call.floats(normalized.mean) : nullptr,
                     .inverse_std = call.floats(normalized.inverse_std),
                     .gain = call.rows(norm.gain),
                     .grad_residual = call.rows(residual),
                     .mask = call.mask(dropout),
                     .grad_sum = call.rows(result.sum),
                     .grad_branch = call.rows(result.branch),
                     .grad_gain = call.floats(norm.gain_gradient),
                     .grad_bias = call.floats(norm.bias_gradient),
                     .rows = row_count(gradient),
                     .width = column_count(gradient)});
  return result;
}

Tensor CudaKernels::activate(const Tensor& x, Activation activation, const Dropout& dropout) const {
  const std::int64_t width = x.size(1) / (is_gated(activation) ? 2 : 1);
  if (!uses_own(Fusion::activation, x, width))
    return LibTorchKernels::activate(x, activation, dropout);
  Tensor output = activation == Activation::relu ? x : per_row(x, width, x.scalar_type());
  KernelCall call(launcher_.get(), Fusion::activation, "activate", x);
  call.run(thread_per_chunk(output), gpu::ActivationArguments{.input = call.rows(x),
                                                              .result = call.rows(output),
                                                              .mask = call.mask(dropout),
                                                              .activation = activation,
                                                              .rows = row_count(output),
                                                              .width = column_count(output)});
  return output;
}

Tensor CudaKernels::activate_backward(const Tensor& gradient, const Tensor& x,
                                      Activation activation, const Dropout& dropout) const {
  if (!uses_own(Fusion::activation, x, gradient.size(1))) {
    return LibTorchKernels::activate_backward(gradient, x, activation, dropout);
  }
  Tensor grad_x = is_gated(activation) ? same_shape(x) : gradient;
  KernelCall call(launcher_.get(), Fusion::activation, "activate_backward", x);
  call.run(thread_per_chunk(gradient), gpu::ActivationArguments{.input = call.rows(x),
                                                                .grad_output = call.rows(gradient),
                                                                .result = call.rows(grad_x),
                                                                .mask = call.mask(dropout),
                                                                .activation = activation,
                                                                .rows = row_count(gradient),
                                                                .width = column_count(gradient)});
  return grad_x;
}

Tensor CudaKernels::cross_entropy_(const Tensor& logits, const Tensor& targets, float smoothing,
                                   std::optional<float> gradient_scale) const {
  if (!uses_own_on_logits(Fusion::cross_entropy, logits)) {
    return LibTorchKernels::cross_entropy_(logits, targets, smoothing, gradient_scale);
  }
  Tensor statistics = per_row(logits, 3);
  KernelCall call(launcher_.get(), Fusion::cross_entropy, "cross_entropy", logits);
  call.run(block_per_row(logits),
           gpu::CrossEntropyArguments{.logits = call.rows(logits),
                                      .targets = call.longs(targets),
                                      .grad_logits = call.rows(gradient_scale ? logits : Tensor()),
                                      .statistics = call.floats(statistics),
                                      .vocabulary = column_count(logits),
                                      .smoothing = smoothing,
                                      .gradient_scale = gradient_scale.value_or(0)});
  return statistics;
}

Tensor CudaKernels::consistency_loss_(const Tensor& logits, const Tensor& targets, float smoothing,
                                      const Consistency& consistency, float gradient_scale) const {
  if (!uses_own_on_logits(Fusion::cross_entropy, logits)) {
    return LibTorchKernels::consistency_loss_(logits, targets, smoothing, consistency,
                                              gradient_scale);
  }
  const Tensor first_copy = logits.narrow(0, 0, targets.size(0));
  Tensor statistics = per_row(first_copy, 4);
  KernelCall call(launcher_.get(), Fusion::cross_entropy, "consistency_loss", logits);
  call.run(block_per_row(first_copy),
           gpu::ConsistencyArguments{.logits = call.rows(logits),
                                     .targets = call.longs(targets),
                                     .statistics = call.floats(statistics),
                                     .vocabulary = column_count(logits),
                                     .smoothing = smoothing,
                                     .second_share = consistency.second_share,
                                     .forward = consistency.forward,
                                     .reverse = consistency.reverse,
                                     .gradient_scale = gradient_scale});
  return statistics;
}

BestTokens CudaKernels::best_tokens_(const Tensor& logits, std::int64_t k, const Bans& bans) const {
  // Our kernel finds one token after another, so past this a sort is quicker.
  constexpr std::int64_t kMostTokens = 64;
  if (k > kMostTokens) {
    note_slow_path(fmt::format("a step that needs over {} tokens a row sorts them", kMostTokens));
  }
  if (k > kMostTokens || !uses_own_on_logits(Fusion::best_tokens, logits)) {
    return LibTorchKernels::best_tokens_(logits, k, bans);
  }
  const auto count = [](const Tensor& x) { return x.defined() ? static_cast<int>(x.size(-1)) : 0; };
  BestTokens best{per_row(logits, k), per_row(logits, k, at::kLong)};
  KernelCall call(launcher_.get(), Fusion::best_tokens, "best_tokens", logits);
  call.run(block_per_row(logits), gpu::BestTokensArguments{.logits = call.rows(logits),
                                                           .removed = call.longs(bans.removed),
                                                           .skipped = call.longs(bans.skipped),
                                                           .log_probs = call.floats(best.log_probs),
                                                           .ids = call.longs(best.ids),
                                                           .vocabulary = column_count(logits),
                                                           .k = static_cast<int>(k),
                                                           .removed_count = count(bans.removed),
                                                           .skipped_count = count(bans.skipped),
                                                           .removed_logit = Bans::kRemovedLogit});
  return best;
}

void CudaKernels::adam(const AdamStep& step) const {
  if (!uses(Fusion::adam) || !lies_in_chunks(step.weights)) return LibTorchKernels::adam(step);
  const auto fp32 = [](double value) { return static_cast<float>(value); };
  const auto seen_share = [&](double beta) { return 1 - std::pow(beta, step.count); };
  const std::int64_t size = step.weights.numel();
  KernelCall call(launcher_.get(), Fusion::adam, "adam",
                  step.working.defined() ? step.working : step.weights);
  call.run({.blocks = divide_up(size, gpu::kAdamWeightsPerThread * gpu::kElementwiseThreads),
            .threads = gpu::kElementwiseThreads},
           gpu::AdamArguments{.weights = call.floats(step.weights),
                              .gradient = call.floats(step.gradient),
                              .mean = call.floats(step.mean),
                              .square = call.floats(step.square),
                              .average = call.floats(step.average),
                              .working = call.rows(step.working),
                              .size = size,
                              .gradient_scale = fp32(1 / step.gradient_divisor),
                              .mean_share = fp32(1 - step.beta1),
                              .square_share = fp32(1 - step.beta2),
                              .step_size = fp32(step.rate / seen_share(step.beta1)),
                              .square_correction = fp32(1 / seen_share(step.beta2)),
                              .epsilon = fp32(step.epsilon),
                              .decay = fp32(step.rate * step.weight_decay),
                              .average_share = fp32(step.average_share)});
}

}  // namespace onmt::ops
