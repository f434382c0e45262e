#pragma once

#include "onmt/ops/types.h"

// LibTorch's two attention kernels for CUDA. `takes` states the limits that its source sets on
// shapes; those on types and cards are in Fusions::offered.
namespace onmt::ops {

// Both kernels give each sentence a place along a grid axis that ends here.
inline constexpr std::int64_t kMostFusedSentences = 65535;

// Both read 16 bytes at a time. Every stride of ours is a multiple of a head's width.
inline constexpr std::int64_t kFusedAlignment = 8;

constexpr std::int64_t padded_to(std::int64_t multiple, std::int64_t n) {
  return (n + multiple - 1) / multiple * multiple;
}

// Works on packed tokens as they are.
namespace flash {

bool takes(const Attention& attention);
Attended attend(const QueryKeyValue& inputs, const Attention& attention);
void attend_backward(const Tensor& gradient, const QueryKeyValue& inputs, const Attended& attended,
                     const Attention& attention, const QueryKeyValue& gradients);

}  // namespace flash

// For fp32, for older cards, and for decoding.
namespace efficient {

bool takes(const Attention& attention);
Attended attend(const QueryKeyValue& inputs, const Attention& attention);
void attend_backward(const Tensor& gradient, const QueryKeyValue& inputs, const Attended& attended,
                     const Attention& attention, const QueryKeyValue& gradients);

bool takes(const CachedAttention& attention);
Tensor attend_cached(const QueryKeyValue& inputs, const CachedAttention& attention);

}  // namespace efficient
}  // namespace onmt::ops
