#include <ATen/ATen.h>

#include "onmt/ops/kernels.h"

namespace onmt::ops {

void Kernels::adam(const AdamStep& step) const {
  const auto scalar = [&](double value) { return at::full({}, value, step.weights.options()); };
  at::_fused_adamw_(step.weights, step.gradient, step.mean, step.square, {},
                    scalar(static_cast<double>(step.count)), step.rate, step.beta1, step.beta2,
                    step.weight_decay, step.epsilon, /*amsgrad=*/false, /*maximize=*/false,
                    scalar(step.gradient_divisor), /*found_inf=*/{});
  if (step.working.defined()) step.working.copy_(step.weights);
  if (step.average.defined()) step.average.lerp_(step.weights, step.average_share);
  step.gradient.zero_();
}

}  // namespace onmt::ops
