#pragma once

#include "onmt/ops/cuda/kernels/common.cuh"

namespace onmt::ops::gpu {

__device__ inline float sinusoid(const EmbeddingArguments& a, int position, int column) {
  const int half = a.width / 2;
  const bool is_cosine = a.interleaved ? column % 2 == 1 : column >= half;
  const int frequency = a.interleaved ? column / 2 : column - (is_cosine ? half : 0);
  const float angle = static_cast<float>(position + a.first_position) *
                      expf(static_cast<float>(frequency) * a.log_ratio);
  return is_cosine ? cosf(angle) : sinf(angle);
}

// table[id] * scale + the position's vector. A thread for each chunk. The second bound keeps the
// compiler from spilling registers to fit more blocks.
template <class T>
__global__ void __launch_bounds__(kElementwiseThreads, 1) embed(const EmbeddingArguments a) {
  const auto place = Place<T>::in_grid(a.rows, a.width);
  if (!place.exists) return;
  const int id = static_cast<int>(a.ids[place.row]);
  const int position = static_cast<int>(a.positions[place.row]);
  const Chunk word = Place<T>{id, place.column, true}.read(a.table);
  Chunk x = Place<T>{min(position, a.last_learned), place.column, true}.read(a.learned);
#pragma unroll
  for (int i = 0; i < kChunkSize; ++i) {
    if (a.has_sinusoids) x[i] = sinusoid(a, position, place.column + i);
    x[i] += word[i] * a.scale;
  }
  place.write(a.output, x);
}

}  // namespace onmt::ops::gpu
