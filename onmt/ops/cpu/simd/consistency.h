#pragma once

#include "onmt/ops/cpu/simd/primitives.h"

namespace onmt::ops::simd {

// As ops::Consistency.
struct CopyWeights {
  float second_share = 0;
  float forward = 0;
  float reverse = 0;
};

// Overwrites both copies' logits with their gradients. `statistics` is [rows, 4].
void consistency_loss(const Block& first, const Block& second, const std::int64_t* targets,
                      float smoothing, const CopyWeights& weights, float gradient_scale,
                      float* statistics);

}  // namespace onmt::ops::simd
