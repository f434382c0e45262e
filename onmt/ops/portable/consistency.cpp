#include <ATen/ATen.h>

#include "onmt/ops/kernels.h"

namespace onmt::ops {

Tensor Kernels::consistency_loss_(const Tensor& logits, const Tensor& targets, float smoothing,
                                  const Consistency& consistency, float gradient_scale) const {
  const auto [second_share, forward, reverse] = consistency;
  const auto row_sums = [](const Tensor& x) { return x.sum(1, /*keepdim=*/true); };
  const Tensor both =
      at::_log_softmax(logits.to(at::kFloat).contiguous(), 1, /*half_to_float=*/false);
  const std::vector<Tensor> copies = both.chunk(2);
  const Tensor log_ratio = copies[0] - copies[1];
  const Tensor p = copies[0].exp();
  const Tensor q = copies[1].exp();
  const Tensor forward_kl = row_sums(p * log_ratio);
  const Tensor reverse_kl = -row_sums(q * log_ratio);

  // Log-probabilities serve as logits, and become the gradient of each copy's cross-entropy.
  const Tensor statistics =
      Kernels::cross_entropy_(copies[0], targets, smoothing, gradient_scale * (1 - second_share));
  const Tensor second =
      Kernels::cross_entropy_(copies[1], targets, smoothing, gradient_scale * second_share);
  statistics.narrow(1, 0, 1).lerp_(second.narrow(1, 0, 1), second_share);

  copies[0].addcmul_(p, log_ratio - forward_kl, gradient_scale * forward);
  copies[0].add_(p - q, gradient_scale * reverse);
  copies[1].addcmul_(q, log_ratio + reverse_kl, -gradient_scale * reverse);
  copies[1].add_(q - p, gradient_scale * forward);
  logits.copy_(both);
  return at::cat({statistics, at::add(forward_kl * forward, reverse_kl, reverse)}, 1);
}

}  // namespace onmt::ops
