#pragma once

#include "onmt/ops/cpu/simd/primitives.h"
#include "onmt/ops/types.h"

// Between tensors and the plain memory of simd/.
namespace onmt::ops::cpu {

// A matrix, or a vector as one row that repeats. An undefined tensor gives an absent block.
simd::Block block(const Tensor& x);

simd::Mask mask(const Dropout& dropout, std::int64_t first_row);

// How many threads this many simple operations are worth: 1 inside a parallel region.
std::int64_t workers_for(std::int64_t operations);

struct Share {
  std::int64_t first = 0;
  std::int64_t count = 0;
};

// One of `parts` nearly equal ranges of `size`, cut at multiples of `unit`.
Share share_of(std::int64_t size, std::int64_t part, std::int64_t parts, std::int64_t unit = 1);

}  // namespace onmt::ops::cpu
