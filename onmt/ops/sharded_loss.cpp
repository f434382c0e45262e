#include "onmt/ops/sharded_loss.h"

#include <ATen/ATen.h>

namespace onmt::ops {

Loss sharded_loss(const Kernels& kernels, const Tensor& hidden, const Tensor& targets,
                  const Generator& generator, const LossRequest& request) {
  const std::int64_t tokens = hidden.size(0);
  const std::int64_t shard_rows = request.shard_rows > 0
                                      ? request.shard_rows
                                      : kernels.loss_shard_rows(generator.weight.outputs);
  Loss loss{at::empty({tokens, Loss::kColumns}, hidden.options().dtype(at::kFloat)), {}};
  if (request.gradient_scale) loss.gradient = at::empty_like(hidden);

  for (std::int64_t first = 0; first < tokens; first += shard_rows) {
    const auto shard = [&](const Tensor& x) { return x.slice(0, first, first + shard_rows); };
    const Tensor logits = kernels.linear(shard(hidden), generator.weight, generator.bias);
    shard(loss.by_token)
        .copy_(kernels.cross_entropy_(logits, shard(targets), request.smoothing,
                                      request.gradient_scale));
    if (!request.gradient_scale) continue;

    const Tensor& grad_logits = logits;
    shard(loss.gradient).copy_(kernels.gemm(grad_logits, generator.weight.values));
    if (generator.weight_gradient.defined()) {
      kernels.add_gemm_(generator.weight_gradient, grad_logits.t(), shard(hidden));
    }
    if (generator.bias_gradient.defined()) kernels.add_rows_(generator.bias_gradient, grad_logits);
  }
  return loss;
}

}  // namespace onmt::ops
