#pragma once

#include "onmt/ops/cuda/kernels/common.cuh"

namespace onmt::ops::gpu {

// Clip + AdamW + cast + moving average + zeroing: one pass over the flat buffers. T is the working
// copy's type. A thread takes four weights, so that a warp's fp32 reads are contiguous.
template <class T>
__global__ void __launch_bounds__(kElementwiseThreads) adam(const AdamArguments a) {
  const Int64 first = (Int64{blockIdx.x} * blockDim.x + threadIdx.x) * kAdamWeightsPerThread;
  if (first >= a.size) return;
  const auto read = [&](const float* flat) { return load<kAdamWeightsPerThread>(flat + first); };
  auto weights = read(a.weights);
  auto gradient = read(a.gradient);
  auto mean = read(a.mean);
  auto square = read(a.square);
  auto average = load<kAdamWeightsPerThread>(a.average ? a.average + first : nullptr, a.average);
#pragma unroll
  for (int i = 0; i < kAdamWeightsPerThread; ++i) {
    const float clipped = gradient[i] * a.gradient_scale;
    mean[i] += a.mean_share * (clipped - mean[i]);
    square[i] += a.square_share * (clipped * clipped - square[i]);
    weights[i] -= a.decay * weights[i];
    weights[i] -= a.step_size * mean[i] / (sqrtf(square[i] * a.square_correction) + a.epsilon);
    gradient[i] = 0;
  }
  store(a.weights + first, weights);
  store(a.gradient + first, gradient);
  store(a.mean + first, mean);
  store(a.square + first, square);
  if (a.working.data) store(row_of<T>(a.working, 0) + first, weights);

  if (!a.average) return;
#pragma unroll
  for (int i = 0; i < kAdamWeightsPerThread; ++i) {
    average[i] += a.average_share * (weights[i] - average[i]);
  }
  store(a.average + first, average);
}

}  // namespace onmt::ops::gpu
