#pragma once

#include "onmt/ops/cuda/kernels/arguments.h"
#include "onmt/ops/dropout_hash.h"

// What our kernels share. They are plain CUDA C++, with no CUDA header, inline PTX or ordering
// between blocks, so that NVRTC compiles them anywhere and the tests can run them on a host.
// Operands are stored as T, which is float, Fp16 or Bf16; all arithmetic is in fp32.

// From libdevice, which NVRTC links.
extern "C" __device__ unsigned short __nv_float2half_rn(float value);
extern "C" __device__ float __nv_half2float(unsigned short bits);

namespace onmt::ops::gpu {

// ---- Element types

struct Fp16 {
  unsigned short bits;
};

struct Bf16 {
  unsigned short bits;
};

__device__ inline float to_float(float x) { return x; }
__device__ inline float to_float(Fp16 x) { return __nv_half2float(x.bits); }
__device__ inline float to_float(Bf16 x) { return __uint_as_float(unsigned{x.bits} << 16); }
__device__ inline float to_float(signed char code) { return code; }
__device__ inline float to_float(unsigned char code) { return code; }

// An 8-bit code is rounded towards 0.
template <class T>
__device__ T from_float(float x) {
  return static_cast<T>(x);
}

template <>
__device__ inline Fp16 from_float<Fp16>(float x) {
  return {__nv_float2half_rn(x)};
}

// Rounds to nearest, ties to even. A NaN is set apart, since the carry could turn it into a number.
template <>
__device__ inline Bf16 from_float<Bf16>(float x) {
  const unsigned bits = __float_as_uint(x);
  const unsigned nearest = (bits + 0x7fff + ((bits >> 16) & 1)) >> 16;
  return {static_cast<unsigned short>(isnan(x) ? 0x7fc0 : nearest)};
}

// The value that x has after it has been stored as T.
template <class T>
__device__ float rounded(float x) {
  return to_float(from_float<T>(x));
}

__device__ inline float minus_infinity() { return __uint_as_float(0xff800000); }

// A running maximum starts here, since -infinity minus itself would be NaN.
inline constexpr float kLowest = -1e30F;

// ---- Memory

template <class T, int kSize>
struct alignas(sizeof(T) * kSize < 16 ? sizeof(T) * kSize : 16) Vector {
  T elements[kSize];

  __device__ T& operator[](int index) { return elements[index]; }
  __device__ const T& operator[](int index) const { return elements[index]; }
};

using Chunk = Vector<float, kChunkSize>;

template <class T>
__device__ T* row_of(Rows matrix, Int64 row) {
  return static_cast<T*>(matrix.data) + row * matrix.stride;
}

// Elements travel as 32-bit words, up to 16 bytes in one instruction. So every address must be
// aligned to kSize elements, and a row must have room up to the end of its last chunk.
template <class T, int kSize>
using Words = Vector<unsigned, sizeof(T) * kSize / 4>;

// Zeros, unless the elements exist. Only the load itself is conditional, and its words are unpacked
// afterwards. That lets a thread issue several loads before it waits for the first.
template <int kSize = kChunkSize, class T>
__device__ Vector<float, kSize> load(const T* from, bool exists = true) {
  Words<T, kSize> words{};
  if (exists) words = *reinterpret_cast<const Words<T, kSize>*>(from);
  Vector<T, kSize> stored;
  memcpy(&stored, &words, sizeof(stored));
  Vector<float, kSize> values;
#pragma unroll
  for (int i = 0; i < kSize; ++i) values[i] = to_float(stored[i]);
  return values;
}

template <int kSize, class T>
__device__ void store(T* to, const Vector<float, kSize>& values, bool exists = true) {
  Vector<T, kSize> stored;
#pragma unroll
  for (int i = 0; i < kSize; ++i) stored[i] = from_float<T>(values[i]);
  Words<T, kSize> words;
  memcpy(&words, &stored, sizeof(words));
  if (exists) *reinterpret_cast<Words<T, kSize>*>(to) = words;
}

// One thread's chunk of a row, which is at the same place in each operand.
template <class T>
struct Place {
  int row;
  int column;
  bool exists;

  // In a grid that has a thread for each chunk of a [rows, width] matrix.
  __device__ static Place in_grid(int rows, int width) {
    const unsigned chunks = width / kChunkSize;
    const unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
    const int row = index / chunks;
    const int column = index % chunks * kChunkSize;
    return {row, column, row < rows};
  }

  // In a block that has a thread for each chunk of one row.
  __device__ static Place in_row(int row, int width) {
    const int column = threadIdx.x * kChunkSize;
    return {row, column, column < width};
  }

  // An operand that is not there reads as zeros, and takes no writes.
  __device__ Chunk read(Rows matrix) const { return load(in(matrix), exists && matrix.data); }
  __device__ void write(Rows matrix, const Chunk& values) const {
    store(in(matrix), values, exists && matrix.data);
  }

 private:
  __device__ T* in(Rows matrix) const {
    return matrix.data ? row_of<T>(matrix, row) + column : nullptr;
  }
};

// The block's shared memory, whose size the launch gives.
extern __shared__ Vector<float, 4> shared_memory[];

template <class Layout>
__device__ Layout& shared() {
  return *reinterpret_cast<Layout*>(shared_memory);
}

// ---- Reductions

// The value of the lane whose number differs from ours by these bits. V is made of 32-bit words.
template <class V>
__device__ V exchange(V value, int lane_bits) {
  unsigned words[sizeof(V) / 4];
  memcpy(words, &value, sizeof(V));
#pragma unroll
  for (unsigned& word : words) word = __shfl_xor_sync(~0U, word, lane_bits);
  memcpy(&value, words, sizeof(V));
  return value;
}

// Combines the values of each run of `lanes` lanes, a power of two. The whole warp must call it,
// and each lane gets its run's result.
template <class V, class Combine>
__device__ V reduce_lanes(V value, int lanes, Combine combine) {
  for (int bit = lanes / 2; bit > 0; bit /= 2) value = combine(value, exchange(value, bit));
  return value;
}

// The whole block must call it, and every thread gets the result.
template <class V, class Combine>
__device__ V reduce_block(V value, Combine combine) {
  static_assert(sizeof(V) * kMostRowThreads / kWarpSize <= kReductionBytes);
  V* by_warp = &shared<V>();
  value = reduce_lanes(value, kWarpSize, combine);
  if (threadIdx.x % kWarpSize == 0) by_warp[threadIdx.x / kWarpSize] = value;
  __syncthreads();
  value = by_warp[0];
  for (unsigned warp = 1; warp < blockDim.x / kWarpSize; ++warp) {
    value = combine(value, by_warp[warp]);
  }
  __syncthreads();  // The next reduction writes to the same places.
  return value;
}

struct Plus {
  template <class V>
  __device__ V operator()(V a, V b) const {
    return a + b;
  }
};

struct Larger {
  __device__ float operator()(float a, float b) const { return fmaxf(a, b); }
};

// ---- Dropout

// The mask of one row, or of one head of one query.
class RowMask {
 public:
  __device__ RowMask(const Mask& mask, int row, unsigned head = 0) : mask_(mask) {
    using namespace dropout_hash;
    if (mask.row_keys) seed_ = hash(mask.row_keys[row] + mask.dropout_id + head * kHeadStride);
  }

  // What the column is multiplied by: 0 or 1 / (1 - rate).
  __device__ float operator[](unsigned column) const {
    using namespace dropout_hash;
    if (!mask_.row_keys) return 1;
    const int draw = static_cast<int>(hash(seed_ + column * kColumnStride) >> 8);
    return draw >= mask_.threshold ? mask_.keep_scale : 0;
  }

  __device__ Chunk apply(Chunk values, int first_column) const {
#pragma unroll
    for (int i = 0; i < kChunkSize; ++i) values[i] *= (*this)[first_column + i];
    return values;
  }

 private:
  Mask mask_;
  unsigned seed_ = 0;
};

}  // namespace onmt::ops::gpu
