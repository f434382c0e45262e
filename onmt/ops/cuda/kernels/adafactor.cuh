#pragma once

#include "onmt/ops/cuda/kernels/common.cuh"
#include "onmt/ops/cuda/kernels/update_arguments.h"

// Adafactor's direction for one matrix, by three kernels in this order. Every sum has a fixed
// order, since each rank updates its own copy of the weights. T is the weights' type, which only
// the second reads.
namespace onmt::ops::gpu {

__device__ inline float floored_square(float gradient, const MomentRates& rates) {
  const float clipped = gradient * rates.gradient_scale;
  return clipped * clipped + kAdafactorSmallestSquare;
}

// A block takes a column for each lane, and its warps take turns at the rows.
template <class T>
__global__ void __launch_bounds__(kMostRowThreads) adafactor_columns(const AdafactorArguments a) {
  const int column = blockIdx.x * kWarpSize + threadIdx.x % kWarpSize;
  float sum = 0;
  for (int row = threadIdx.x / kWarpSize; row < a.height && column < a.width;
       row += blockDim.x / kWarpSize) {
    sum += floored_square(a.gradient[Int64{row} * a.width + column], a.rates);
  }
  float* by_thread = &shared<float>();
  by_thread[threadIdx.x] = sum;
  __syncthreads();
  if (threadIdx.x >= kWarpSize || column >= a.width) return;
  for (unsigned other = threadIdx.x + kWarpSize; other < blockDim.x; other += kWarpSize)
    sum += by_thread[other];
  a.columns[column] += a.rates.square_share * (sum - a.columns[column]);
}

// A block takes a row.
template <class T>
__global__ void __launch_bounds__(kMostRowThreads) adafactor_rows(const AdafactorArguments a) {
  const Int64 start = Int64{blockIdx.x} * a.width;
  const float old_row = a.rows[blockIdx.x];
  float gradient_squares = 0;
  float weight_squares = 0;
  float all_columns = 0;
  for (int column = threadIdx.x; column < a.width; column += blockDim.x) {
    const float weight = to_float(row_of<T>(a.weights, blockIdx.x)[column]);
    gradient_squares += floored_square(a.gradient[start + column], a.rates);
    weight_squares += weight * weight;
    all_columns += a.columns[column];
  }
  const float row =
      old_row + a.rates.square_share * (reduce_block(gradient_squares, Plus()) - old_row);
  const float row_factor =
      a.rates.mean_correction * rsqrtf(row / reduce_block(all_columns, Plus()));

  float direction_squares = 0;
  for (int column = threadIdx.x; column < a.width; column += blockDim.x) {
    float direction = a.gradient[start + column] * a.rates.gradient_scale;
    if (a.mean) {
      float& mean = a.mean[start + column];
      direction = mean += a.rates.mean_share * (direction - mean);
    }
    direction = direction * row_factor * rsqrtf(a.columns[column]);
    a.gradient[start + column] = direction;
    direction_squares += direction * direction;
  }
  weight_squares = reduce_block(weight_squares, Plus());
  direction_squares = reduce_block(direction_squares, Plus());
  if (threadIdx.x > 0) return;
  a.rows[blockIdx.x] = row;
  a.squares[2 * blockIdx.x] = weight_squares;
  a.squares[2 * blockIdx.x + 1] = direction_squares;
}

// One block.
template <class T>
__global__ void __launch_bounds__(kMostRowThreads) adafactor_factor(const AdafactorArguments a) {
  const auto root_mean_square = [&](const float* squares) {
    float sum = 0;
    for (int row = threadIdx.x; row < a.height; row += blockDim.x) sum += squares[2 * row];
    return sqrtf(reduce_block(sum, Plus()) / static_cast<float>(Int64{a.height} * a.width));
  };
  const float weights = root_mean_square(a.squares);
  const float direction = root_mean_square(a.squares + 1);
  if (threadIdx.x == 0) *a.factor = fmaxf(weights, kAdafactorSmallestWeight) / fmaxf(direction, 1);
}

}  // namespace onmt::ops::gpu
