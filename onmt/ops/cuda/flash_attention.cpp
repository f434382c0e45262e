#include <ATen/ATen.h>

#include "onmt/ops/cuda/fused_attention.h"
#include "onmt/ops/features.h"

namespace onmt::ops::flash {
namespace {

enum State { kOutput, kLogSumExp, kRandomState, kUnused };

// [tokens, heads, width]
Tensor by_head(const Tensor& x, const Attention& attention) {
  return x.unflatten(1, {-1, attention.heads.width});
}

// How many keys a query sees on one side of it.
std::optional<std::int64_t> reach(const Attention& attention) {
  return attention.window > 0 ? std::optional(attention.window - 1) : std::nullopt;
}

Tensor fp32_buffer(at::IntArrayRef sizes, const Tensor& like) {
  return at::empty(sizes, like.options().dtype(at::kFloat));
}

void rehearse_backward(const QueryKeyValue& inputs, const Attention& attention) {
  const Heads& heads = attention.heads;
  // The queries' gradient is summed in fp32, with a spare block of rows for every sentence.
  const std::int64_t rows = inputs.query.size(0) + 128 * attention.queries->count();
  std::vector<Tensor> held{fp32_buffer(
      {rows, heads.query, padded_to(heads.width <= 128 ? 32 : 64, heads.width) + 1}, inputs.query)};
  for (const Tensor& x : {inputs.query, inputs.key, inputs.value})
    held.push_back(at::empty_like(x));
  if (heads.key_value < heads.query) {
    held.push_back(at::empty({2, inputs.key.size(0), inputs.query.size(1)}, inputs.key.options()));
  }
}

}  // namespace

bool takes(const Attention& attention) {
  // Wider heads have no backward kernel on some consumer cards.
  constexpr std::int64_t kWidest = 192;
  const Heads& heads = attention.heads;
  // For single queries the kernel regroups shared heads, in a way meant for inference.
  const bool regroups = attention.queries->longest == 1 && heads.key_value < heads.query;
  return needs_only(attention, kCausal | kWindow | kDropout | kSharedHeads) && !regroups &&
         heads.width % kFusedAlignment == 0 && heads.width <= kWidest &&
         attention.queries->count() <= kMostFusedSentences;
}

Attended attend(const QueryKeyValue& inputs, const Attention& attention) {
  if (inputs.query.is_meta()) {
    const Tensor output = at::empty_like(inputs.query);
    return {output, {output, fp32_buffer({attention.heads.query, output.size(0)}, output)}};
  }
  const auto [output, log_sum_exp, random_state, unused, no_mask] = at::_flash_attention_forward(
      by_head(inputs.query, attention), by_head(inputs.key, attention),
      by_head(inputs.value, attention), attention.queries->device_offsets,
      attention.keys->device_offsets, attention.queries->longest, attention.keys->longest,
      attention.dropout.rate, attention.causal, /*return_debug_mask=*/false,
      attention.heads.query_scale(), reach(attention),
      attention.causal ? std::optional<std::int64_t>(0) : reach(attention));
  return {output.flatten(1), {output, log_sum_exp, random_state, unused}};
}

void attend_backward(const Tensor& gradient, const QueryKeyValue& inputs, const Attended& attended,
                     const Attention& attention, const QueryKeyValue& gradients) {
  if (gradient.is_meta()) return rehearse_backward(inputs, attention);
  const std::vector<Tensor>& state = attended.state;
  const auto [grad_query, grad_key, grad_value] = at::_flash_attention_backward(
      by_head(gradient, attention), by_head(inputs.query, attention),
      by_head(inputs.key, attention), by_head(inputs.value, attention), state[kOutput],
      state[kLogSumExp], attention.queries->device_offsets, attention.keys->device_offsets,
      attention.queries->longest, attention.keys->longest, attention.dropout.rate, attention.causal,
      state[kRandomState], state[kUnused], attention.heads.query_scale(), reach(attention),
      attention.causal ? std::optional<std::int64_t>(0) : reach(attention));
  by_head(gradients.query, attention).copy_(grad_query);
  by_head(gradients.key, attention).copy_(grad_key);
  by_head(gradients.value, attention).copy_(grad_value);
}

}  // namespace onmt::ops::flash
