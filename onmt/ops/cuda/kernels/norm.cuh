#pragma once

#include "onmt/ops/cuda/kernels/common.cuh"

// Dropout + residual + norm. A block holds a whole row in registers, one chunk to a thread, so each
// operand passes through memory once.
namespace onmt::ops::gpu {

// residual + dropout(branch), as it will be stored.
template <class T>
__device__ Chunk residual_sum(Place<T> place, Rows branch, const Mask& mask, Rows residual) {
  Chunk sum = place.read(branch);
  const Chunk around = place.read(residual);
  sum = RowMask(mask, place.row).apply(sum, place.column);
#pragma unroll
  for (int i = 0; i < kChunkSize; ++i) sum[i] = rounded<T>(sum[i] + around[i]);
  return sum;
}

// For where no norm follows. A thread for each chunk.
template <class T>
__global__ void __launch_bounds__(kElementwiseThreads) dropout(const DropoutArguments a) {
  const auto place = Place<T>::in_grid(a.rows, a.width);
  if (place.exists) place.write(a.output, residual_sum(place, a.input, a.mask, a.residual));
}

// A block for each row.
template <class T>
__global__ void __launch_bounds__(kMostRowThreads) add_normalize(const NormArguments a) {
  const auto place = Place<T>::in_row(blockIdx.x, a.width);
  Chunk x = residual_sum(place, a.branch, a.mask, a.residual);
  place.write(a.sum, x);

  float mean = 0;
  if (a.bias.data) {
#pragma unroll
    for (int i = 0; i < kChunkSize; ++i) mean += x[i];
    mean = reduce_block(mean, Plus()) / static_cast<float>(a.width);
  }
  float squares = 0;
#pragma unroll
  for (int i = 0; i < kChunkSize; ++i) {
    x[i] = place.exists ? x[i] - mean : 0;
    squares += x[i] * x[i];
  }
  const float variance = reduce_block(squares, Plus()) / static_cast<float>(a.width);
  const float inverse_std = rsqrtf(variance + a.epsilon);
  if (threadIdx.x == 0) {
    a.mean[place.row] = mean;
    a.inverse_std[place.row] = inverse_std;
  }

  const auto in_weights = Place<T>::in_row(0, a.width);
  const Chunk gain = in_weights.read(a.gain);
  const Chunk bias = in_weights.read(a.bias);
#pragma unroll
  for (int i = 0; i < kChunkSize; ++i) x[i] = x[i] * inverse_std * gain[i] + bias[i];
  place.write(a.output, x);
}

// The two sums over a row that a norm's gradient needs.
struct NormSums {
  float plain;     // Of the gradient before the gain.
  float weighted;  // The same, times the normalised input.

  __device__ NormSums operator+(NormSums other) const {
    return {plain + other.plain, weighted + other.weighted};
  }
};

// Each block takes every gridDim.x-th row, and adds to the weights' gradients once, at its end.
// The second bound leaves the compiler the registers for all three loads at once.
template <class T>
__global__ void __launch_bounds__(kMostRowThreads, 1)
    add_normalize_backward(const NormBackwardArguments a) {
  const auto in_weights = Place<T>::in_row(0, a.width);
  const Chunk gain = in_weights.read(a.gain);
  Chunk grad_gain{};
  Chunk grad_bias{};

  for (int row = blockIdx.x; row < a.rows; row += gridDim.x) {
    const auto place = Place<T>::in_row(row, a.width);
    Chunk grad = place.read(a.grad_output);
    Chunk unit = place.read(a.sum);
    const Chunk around = place.read(a.grad_residual);
    const float mean = a.mean ? a.mean[row] : 0;
    const float inverse_std = a.inverse_std[row];

    NormSums sums{};
#pragma unroll
    for (int i = 0; i < kChunkSize; ++i) {
      unit[i] = (unit[i] - mean) * inverse_std;
      grad_gain[i] += grad[i] * unit[i];
      grad_bias[i] += grad[i];
      grad[i] *= gain[i];
      sums = sums + NormSums{grad[i], grad[i] * unit[i]};
    }
    sums = reduce_block(sums, Plus());
    const float shift = a.mean ? sums.plain / static_cast<float>(a.width) : 0;
    const float slope = sums.weighted / static_cast<float>(a.width);
#pragma unroll
    for (int i = 0; i < kChunkSize; ++i) {
      grad[i] = rounded<T>((grad[i] - shift - unit[i] * slope) * inverse_std + around[i]);
    }
    place.write(a.grad_sum, grad);
    place.write(a.grad_branch, RowMask(a.mask, row).apply(grad, place.column));
  }

  if (!in_weights.exists) return;
#pragma unroll
  for (int i = 0; i < kChunkSize; ++i) {
    if (a.grad_gain) atomicAdd(a.grad_gain + in_weights.column + i, grad_gain[i]);
    if (a.grad_bias) atomicAdd(a.grad_bias + in_weights.column + i, grad_bias[i]);
  }
}

}  // namespace onmt::ops::gpu
