#include <ATen/ATen.h>

#include "onmt/ops/kernels.h"

namespace onmt::ops {
namespace {

const char* gelu_form(Activation activation) {
  return activation == Activation::gated_gelu_tanh ? "tanh" : "none";
}

Tensor smooth(const Tensor& x, Activation activation) {
  return is_silu(activation) ? at::silu(x) : at::gelu(x, gelu_form(activation));
}

void smooth_backward_(Tensor gradient, const Tensor& x, Activation activation) {
  if (is_silu(activation)) {
    at::silu_backward_out(gradient, gradient, x);
  } else {
    at::gelu_backward_out(gradient, gradient, x, gelu_form(activation));
  }
}

}  // namespace

Tensor Kernels::activate(const Tensor& x, Activation activation, const Dropout& dropout) const {
  if (activation == Activation::relu) {
    relu_dropout_(x, dropout);
    return x;
  }
  if (!is_gated(activation)) return this->dropout(smooth(x, activation), dropout, {});
  const std::vector<Tensor> halves = x.chunk(2, 1);
  return this->dropout(smooth(halves[0], activation).mul_(halves[1]), dropout, {});
}

Tensor Kernels::activate_backward(const Tensor& gradient, const Tensor& x, Activation activation,
                                  const Dropout& dropout) const {
  if (activation == Activation::relu) {
    relu_dropout_backward_(gradient, x, dropout);
    return gradient;
  }
  Tensor kept = this->dropout(gradient, dropout, {});
  if (!is_gated(activation)) {
    smooth_backward_(kept, x, activation);
    return kept;
  }
  const std::vector<Tensor> halves = x.chunk(2, 1);
  const Tensor grad_gate = smooth(halves[0], activation).mul_(kept);
  smooth_backward_(kept.mul_(halves[1]), halves[0], activation);
  return at::cat({kept, grad_gate}, 1);
}

}  // namespace onmt::ops
