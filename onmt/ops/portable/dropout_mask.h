#pragma once

#include "onmt/ops/types.h"

namespace onmt::ops::portable {

// 0 for dropped elements and 1 / (1 - rate) for kept ones, in fp32. The three int32 arguments
// broadcast against each other; `heads` may be undefined.
Tensor dropout_factors(const Dropout& dropout, const Tensor& row_keys, const Tensor& heads,
                       const Tensor& columns);

// rounding_bits() for the elements of a flat tensor from `first` on, as two int32 halves of 16
// bits.
struct RoundingBits {
  Tensor low;
  Tensor high;
};
RoundingBits rounding_halves(std::uint32_t key, std::int64_t first, std::int64_t count,
                             at::Device device);

}  // namespace onmt::ops::portable
