// What is done with a row of logits: the loss in training, the best tokens in decoding.
#include <bit>
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "onmt/ops/cpu/simd/vocabulary.cpp"
#include <hwy/foreach_target.h>

#include "onmt/ops/cpu/simd/rows-inl.h"

HWY_BEFORE_NAMESPACE();
namespace onmt::ops::simd::HWY_NAMESPACE {

// The sum of exp(row - peak).
HWY_INLINE float mass_below(float peak, const float* row, std::int64_t size) {
  return sum_of_exps(row, size, peak, [](auto /*at*/, Vector /*power*/) HWY_ATTR {});
}

void cross_entropy(const Block& logits, const std::int64_t* targets, float smoothing,
                   const float* gradient_scale, float* statistics) {
  static thread_local Scratch scratch;
  const std::int64_t size = logits.columns;
  const float share = smoothing / static_cast<float>(size);
  for (std::int64_t row = 0; row < logits.rows; ++row, statistics += 3) {
    float* z = input_row(logits, row, scratch.take(size));
    Vector best = splat(kMinusInfinity);
    Vector sum = splat(0);
    for_each_chunk(size, [&](auto at) HWY_ATTR {
      best = hn::Max(best, at.load(z, kMinusInfinity));
      sum = hn::Add(sum, at.load(z));
    });
    const float peak = hn::ReduceMax(kFloats, best);
    const float target_logit = z[targets[row]];

    float log_sum = 0;
    if (gradient_scale) {
      const float mass = exponentiate(z, size, peak);
      log_sum = peak + std::log(mass);
      const Vector factor = splat(*gradient_scale / mass);
      const Vector offset = splat(*gradient_scale * share);
      for_each_chunk(
          size, [&](auto at) HWY_ATTR { at.store(hn::MulSub(at.load(z), factor, offset), z); });
      z[targets[row]] -= *gradient_scale * (1 - smoothing);
      write_row(z, logits, row);
    } else {
      log_sum = peak + std::log(mass_below(peak, z, size));
    }
    statistics[0] = log_sum - (1 - smoothing) * target_logit - share * total(sum);
    statistics[1] = log_sum - target_logit;
    statistics[2] = target_logit >= peak ? 1 : 0;
  }
}

void scan_logits(const Block& logits, std::int64_t first_row, std::int64_t first_id,
                 const Shortlists& best, const Stretches& stretches) {
  float spare[kLogitStretch];
  for (std::int64_t row = first_row; row < first_row + logits.rows; ++row) {
    const float& bar = best.logits[row * best.k + best.k - 1];
    for (std::int64_t first = 0; first < logits.columns; first += kLogitStretch) {
      const std::int64_t size = std::min(kLogitStretch, logits.columns - first);
      const float* z = input_row(logits.column_range(first, size), row - first_row, spare);
      const float peak = std::max(largest(z, size), std::numeric_limits<float>::lowest());
      const std::int64_t place = row * stretches.count + (first_id + first) / kLogitStretch;
      stretches.peaks[place] = peak;
      stretches.masses[place] = mass_below(peak, z, size);
      // Almost every stretch and vector falls short of the k-th best so far.
      if (peak <= bar) continue;
      for_each_chunk(size, [&](auto at) HWY_ATTR {
        const auto is_above = hn::Gt(at.load(z, kMinusInfinity), splat(bar));
        for (auto lanes = hn::BitsFromMask(kFloats, is_above); lanes != 0; lanes &= lanes - 1) {
          const std::int64_t n = at.first + std::countr_zero(lanes);
          best.offer(row, z[n], first_id + first + n);
        }
      });
    }
  }
}

float log_normalizer(const Stretches& stretches, std::int64_t row) {
  const float* peaks = stretches.peaks + row * stretches.count;
  const float* masses = stretches.masses + row * stretches.count;
  const float peak = largest(peaks, stretches.count);
  Vector sum = splat(0);
  for_each_chunk(stretches.count, [&](auto at) HWY_ATTR {
    sum = hn::MulAdd(exp_of_negative(hn::Sub(at.load(peaks, kMinusInfinity), splat(peak))),
                     at.load(masses), sum);
  });
  return peak + std::log(total(sum));
}

}  // namespace onmt::ops::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace onmt::ops::simd {

HWY_EXPORT(cross_entropy);
void cross_entropy(const Block& logits, const std::int64_t* targets, float smoothing,
                   const float* gradient_scale, float* statistics) {
  HWY_DYNAMIC_DISPATCH(cross_entropy)(logits, targets, smoothing, gradient_scale, statistics);
}

HWY_EXPORT(scan_logits);
void scan_logits(const Block& logits, std::int64_t first_row, std::int64_t first_id,
                 const Shortlists& best, const Stretches& stretches) {
  HWY_DYNAMIC_DISPATCH(scan_logits)(logits, first_row, first_id, best, stretches);
}

HWY_EXPORT(log_normalizer);
float log_normalizer(const Stretches& stretches, std::int64_t row) {
  return HWY_DYNAMIC_DISPATCH(log_normalizer)(stretches, row);
}

}  // namespace onmt::ops::simd
#endif
