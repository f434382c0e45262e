#pragma once

#include "onmt/ops/cuda/kernels/common.cuh"

// Activation + dropout, with a thread for each chunk of the output.
namespace onmt::ops::gpu {

struct Activated {
  float value;
  float slope;
};

__device__ inline Activated activated(float x, Activation activation) {
  // Written so that a NaN stays one.
  if (activation == Activation::relu) return x <= 0 ? Activated{0, 0} : Activated{x, 1};
  if (is_silu(activation)) {
    const float sigmoid = 1 / (1 + __expf(-x));
    return {x * sigmoid, sigmoid * (1 + x * (1 - sigmoid))};
  }
  if (activation == Activation::gated_gelu_tanh) {
    // (1 + tanh(u)) / 2 is the sigmoid of 2u.
    constexpr float kLinear = 1.59576912F;
    constexpr float kCubic = 0.044715F * kLinear;
    const float sigmoid = 1 / (1 + __expf(-x * (kLinear + kCubic * x * x)));
    return {x * sigmoid, sigmoid * (1 + x * (1 - sigmoid) * (kLinear + 3 * kCubic * x * x))};
  }
  // GELU is x times the normal distribution's probability below x.
  const float below = 0.5F * (1 + erff(x * 0.70710678F));
  const float density = 0.39894228F * __expf(-0.5F * x * x);
  return {x * below, below + x * density};
}

// In the second half of the input, which only a gated activation has.
template <class T>
__device__ Place<T> gate_of(Place<T> place, const ActivationArguments& a) {
  return {place.row, place.column + a.width, is_gated(a.activation)};
}

template <class T>
__global__ void __launch_bounds__(kElementwiseThreads) activate(const ActivationArguments a) {
  const auto place = Place<T>::in_grid(a.rows, a.width);
  if (!place.exists) return;
  Chunk x = place.read(a.input);
  const Chunk gate = gate_of(place, a).read(a.input);
#pragma unroll
  for (int i = 0; i < kChunkSize; ++i) x[i] = activated(x[i], a.activation).value;
  if (is_gated(a.activation)) {
#pragma unroll
    for (int i = 0; i < kChunkSize; ++i) x[i] *= gate[i];
  }
  place.write(a.result, RowMask(a.mask, place.row).apply(x, place.column));
}

// ReLU's input has been overwritten by its output, which has the same sign wherever it was kept.
template <class T>
__global__ void __launch_bounds__(kElementwiseThreads)
    activate_backward(const ActivationArguments a) {
  const auto place = Place<T>::in_grid(a.rows, a.width);
  if (!place.exists) return;
  const bool gated = is_gated(a.activation);
  const Chunk x = place.read(a.input);
  const Chunk gate = gate_of(place, a).read(a.input);
  Chunk grad = place.read(a.grad_output);
  grad = RowMask(a.mask, place.row).apply(grad, place.column);
  Chunk grad_gate;
#pragma unroll
  for (int i = 0; i < kChunkSize; ++i) {
    const Activated y = activated(x[i], a.activation);
    grad_gate[i] = grad[i] * y.value;
    grad[i] *= gated ? y.slope * gate[i] : y.slope;
  }
  place.write(a.result, grad);
  gate_of(place, a).write(a.result, grad_gate);
}

}  // namespace onmt::ops::gpu
