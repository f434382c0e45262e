#pragma once

#include "onmt/ops/types.h"

// Both are computed for the positions at hand, so there is no table to outgrow.
namespace onmt::ops {

// [tokens, count] fp32: position * exp(i * log_ratio)
Tensor position_angles(const Tensor& positions, std::int64_t count, double log_ratio);

// [tokens, width] fp32
Tensor sinusoids(const Tensor& positions, std::int64_t width, const Sinusoids& layout);

}  // namespace onmt::ops
