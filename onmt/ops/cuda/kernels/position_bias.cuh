#pragma once

#include "onmt/ops/cuda/kernels/common.cuh"

namespace onmt::ops::gpu {

// The row of T5's table for a distance key - query.
__device__ inline Int64 bucket_at(const PositionBias& bias, int distance) {
  return bias.bucket_of[min(max(distance, -bias.reach), bias.reach) + bias.reach];
}

template <class T>
__device__ float bias_at(const PositionBias& bias, int head, int distance) {
  if (bias.slopes) return -bias.slopes[head] * static_cast<float>(abs(distance));
  return bias.table.data ? to_float(row_of<T>(bias.table, bucket_at(bias, distance))[head]) : 0;
}

}  // namespace onmt::ops::gpu
