#pragma once

#include "onmt/ops/cuda/kernels/common.cuh"
#include "onmt/ops/cuda/kernels/update_arguments.h"

// Kernels that pass once over weights or their state. A thread takes one chunk.
namespace onmt::ops::gpu {

// A thread's chunk of a flat buffer.
struct FlatPlace {
  Int64 first;
  bool exists;

  __device__ static FlatPlace within(Int64 size) {
    const Int64 first = (Int64{blockIdx.x} * blockDim.x + threadIdx.x) * kChunkSize;
    return {first, first < size};
  }
};

template <class T>
__global__ void __launch_bounds__(kElementwiseThreads) widen(const WidenArguments a) {
  const auto place = Place<T>::in_grid(a.rows, a.width);
  if (!place.exists) return;
  Chunk values = load(a.codes + Int64{place.row} * a.width + place.column);
#pragma unroll
  for (int i = 0; i < kChunkSize; ++i) values[i] *= a.scales[place.row];
  place.write(a.output, values);
}

// Updates the moments, and returns the direction.
__device__ inline Chunk adam_chunk(Chunk gradient, Chunk& mean, Chunk& square,
                                   const MomentRates& rates) {
#pragma unroll
  for (int i = 0; i < kChunkSize; ++i) {
    const float clipped = gradient[i] * rates.gradient_scale;
    mean[i] += rates.mean_share * (clipped - mean[i]);
    square[i] += rates.square_share * (clipped * clipped - square[i]);
    gradient[i] = mean[i] * rates.mean_correction /
                  (sqrtf(square[i] * rates.square_correction) + rates.epsilon);
  }
  return gradient;
}

// T is the moments' type.
template <class T>
__global__ void __launch_bounds__(kElementwiseThreads)
    adam_direction(const AdamDirectionArguments a) {
  const auto [first, exists] = FlatPlace::within(a.size);
  if (!exists) return;
  T* means = static_cast<T*>(a.mean) + first;
  T* squares = static_cast<T*>(a.square) + first;
  Chunk mean = load(means);
  Chunk square = load(squares);
  store(a.gradient + first, adam_chunk(load(a.gradient + first), mean, square, a.rates));
  store(means, mean);
  store(squares, square);
}

// A warp takes one block of codes. T is the scales' type.
template <class T>
__global__ void __launch_bounds__(kElementwiseThreads)
    adam_8bit_direction(const AdamDirectionArguments a) {
  using namespace moment_code;
  static_assert(kBlock == kWarpSize * kChunkSize);
  const auto [first, exists] = FlatPlace::within(a.size);
  if (first / kBlock * kBlock >= a.size) return;
  T* scales = a.scales + first / kBlock * 2;
  signed char* mean_codes = static_cast<signed char*>(a.mean) + first;
  unsigned char* root_codes = static_cast<unsigned char*>(a.square) + first;

  Chunk mean = load(mean_codes, exists);
  Chunk square = load(root_codes, exists);
  const Chunk gradient = load(a.gradient + first, exists);
#pragma unroll
  for (int i = 0; i < kChunkSize; ++i) {
    mean[i] *= fabsf(mean[i]) * scales[0] / (kLargestMean * kLargestMean);
    const float root = square[i] * square[i] * scales[1] / (kLargestRoot * kLargestRoot);
    square[i] = root * root;
  }
  store(a.gradient + first, adam_chunk(gradient, mean, square, a.rates), exists);

  Chunk& root = square;
  float mean_scale = kSmallestScale;
  float root_scale = kSmallestScale;
#pragma unroll
  for (int i = 0; i < kChunkSize; ++i) {
    root[i] = sqrtf(square[i]);
    mean_scale = fmaxf(mean_scale, fabsf(mean[i]));
    root_scale = fmaxf(root_scale, root[i]);
  }
  mean_scale = reduce_lanes(mean_scale, kWarpSize, Larger());
  root_scale = reduce_lanes(root_scale, kWarpSize, Larger());
  if (threadIdx.x % kWarpSize == 0) {
    scales[0] = mean_scale;
    scales[1] = root_scale;
  }

  const auto code_of = [](float share, float largest, unsigned bits) {
    return fminf(sqrtf(share) * largest + static_cast<float>(bits) * 0x1p-16F, largest);
  };
#pragma unroll
  for (int i = 0; i < kChunkSize; ++i) {
    const unsigned bits = rounding_bits(a.rounding_key, static_cast<unsigned>(first + i));
    mean[i] = copysignf(code_of(fabsf(mean[i]) / mean_scale, kLargestMean, bits & 0xffff), mean[i]);
    root[i] = fmaxf(code_of(root[i] / root_scale, kLargestRoot, bits >> 16), kSmallestRoot);
  }
  store(mean_codes, mean, exists);
  store(root_codes, root, exists);
}

// Step + moving average + cast + zeroing. T is the 16-bit weights' type.
template <class T>
__global__ void __launch_bounds__(kElementwiseThreads) descend(const DescentArguments a) {
  const auto [first, exists] = FlatPlace::within(a.size);
  if (!exists) return;
  Chunk weights = a.master ? load(a.master + first) : load(row_of<T>(a.narrow, 0) + first);
  const Chunk direction = load(a.direction + first);
  store(a.direction + first, Chunk{});
  const float rate = a.factor ? a.rates.rate * *a.factor : a.rates.rate;
#pragma unroll
  for (int i = 0; i < kChunkSize; ++i)
    weights[i] = weights[i] * (1 - a.rates.decay) - rate * direction[i];

  if (a.average) {
    Chunk average = load(a.average + first);
#pragma unroll
    for (int i = 0; i < kChunkSize; ++i)
      average[i] += a.rates.average_share * (weights[i] - average[i]);
    store(a.average + first, average);
  }
  if (a.master) {
    store(a.master + first, weights);
  } else {
#pragma unroll
    for (int i = 0; i < kChunkSize; ++i) {
      const unsigned bits = rounding_bits(a.rounding_key, static_cast<unsigned>(first + i)) >> 16;
      weights[i] = __uint_as_float((__float_as_uint(weights[i]) + bits) & 0xffff0000);
    }
  }
  if (a.narrow.data) store(row_of<T>(a.narrow, 0) + first, weights);
}

}  // namespace onmt::ops::gpu
