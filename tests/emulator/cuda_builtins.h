#pragma once

#include <c10/util/Half.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "tests/emulator/thread_block.h"

// What NVRTC provides without a header, for the host's compiler. The names are CUDA's.
// NOLINTBEGIN(bugprone-reserved-identifier)
#define __device__
#define __global__
#define __shared__
#define __launch_bounds__(...)
#define __syncthreads onmt::testing::emulator::sync_block
#define __syncwarp onmt::testing::emulator::sync_warp
#define __expf expf
#define threadIdx (onmt::ops::gpu::Index{onmt::testing::emulator::thread_index()})

extern "C" inline unsigned short __nv_float2half_rn(float value) { return c10::Half(value).x; }

extern "C" inline float __nv_half2float(unsigned short bits) {
  return c10::Half(bits, c10::Half::from_bits());
}

namespace onmt::ops::gpu {

using std::isnan;
using std::max;
using std::min;

struct Index {
  unsigned x = 0;
  unsigned y = 0;
};

inline Index blockIdx;
inline Index blockDim;
inline Index gridDim;

inline unsigned __shfl_xor_sync(unsigned /*members*/, unsigned value, int lane_bits) {
  return testing::emulator::shuffle_xor(value, lane_bits);
}

inline float __uint_as_float(unsigned bits) { return std::bit_cast<float>(bits); }
inline unsigned __float_as_uint(float value) { return std::bit_cast<unsigned>(value); }
inline float rsqrtf(float x) { return 1 / std::sqrt(x); }
inline void atomicAdd(float* sum, float term) { *sum += term; }

}  // namespace onmt::ops::gpu
// NOLINTEND(bugprone-reserved-identifier)
