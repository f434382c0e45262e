#pragma once

// Our GPU kernels read this file too, so it includes nothing.
namespace onmt::ops {

// A gated activation takes [tokens, 2 * width]: the half to activate, then the half to multiply by.
enum class Activation { relu, gelu, silu, gated_silu, gated_gelu, gated_gelu_tanh };

constexpr bool is_gated(Activation activation) {
  return activation == Activation::gated_silu || activation == Activation::gated_gelu ||
         activation == Activation::gated_gelu_tanh;
}

constexpr bool is_silu(Activation activation) {
  return activation == Activation::silu || activation == Activation::gated_silu;
}

}  // namespace onmt::ops
