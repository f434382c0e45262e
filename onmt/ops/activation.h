#pragma once

#include "onmt/ops/kernels.h"

namespace onmt::ops {

// A gated activation takes [tokens, 2 * width]: the half to activate, then the half to multiply by.
enum class Activation { relu, gelu, silu, gated_silu, gated_gelu };

constexpr bool is_gated(Activation activation) {
  return activation == Activation::gated_silu || activation == Activation::gated_gelu;
}

// dropout(activation(x)). ReLU works in place, so that its input and output are saved as one.
Tensor activate(const Kernels& kernels, const Tensor& x, Activation activation,
                const Dropout& dropout);

// `x` is as `activate` left it. May overwrite the gradient.
Tensor activate_backward(const Kernels& kernels, const Tensor& gradient, const Tensor& x,
                         Activation activation, const Dropout& dropout);

}  // namespace onmt::ops
