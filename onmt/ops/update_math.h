#pragma once

#include "onmt/ops/dropout_hash.h"

// What every version of the optimisers' kernels agrees on. Our GPU kernels read this file too, so
// it uses no library.
namespace onmt::ops {

// The random bits with which element `index` of a tensor is rounded. A value is rounded up with a
// chance that equals its distance from the value below, so small changes add up instead of being
// lost.
constexpr unsigned rounding_bits(unsigned key, unsigned index) {
  return dropout_hash::hash(key + index * dropout_hash::kColumnStride);
}

// Adam's moments in 8 bits. Each block of weights has two scales: its largest mean, and its largest
// root of a mean square. A code c stands for
//
//   mean = scale * (c / 127) * |c / 127|       root = scale * (c / 255)^2
//
// so that small values keep more of their precision than on an even grid. The low half of the
// rounding bits goes to the mean, and the high half to the root.
namespace moment_code {
inline constexpr int kBlock = 256;
inline constexpr float kLargestMean = 127;
inline constexpr float kLargestRoot = 255;
inline constexpr float kSmallestRoot = 1;        // A root of 0 would let the mean's step explode.
inline constexpr float kSmallestScale = 1e-12F;  // Far below Adam's epsilon, yet no subnormal.
}  // namespace moment_code

// Adafactor's two epsilons (Shazeer and Stern, 2018).
inline constexpr float kAdafactorSmallestSquare = 1e-30F;
inline constexpr float kAdafactorSmallestWeight = 1e-3F;

// One update of the moments: moment += share * (new value - moment). They are multiplied by their
// corrections when they are used.
struct MomentRates {
  float gradient_scale;  // Undoes the loss scale, and clips.
  float mean_share;
  float square_share;
  float mean_correction;
  float square_correction;  // Adam only, as is the next.
  float epsilon;
};

// weight -= decay * weight + rate * direction, and then average += share * (weight - average)
struct DescentRates {
  float rate;
  float decay;
  float average_share;
};

}  // namespace onmt::ops
