// The loss of two copies of a token. With gap = logits of p - logits of q,
//   KL(p || q) = E_p[gap] - (log-sum of p - log-sum of q),
// and its slope is p (gap - E_p[gap]) in p's logits and q - p in q's.
#include "onmt/ops/cpu/simd/consistency.h"

#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "onmt/ops/cpu/simd/consistency.cpp"
#include <hwy/foreach_target.h>

#include "onmt/ops/cpu/simd/rows-inl.h"

HWY_BEFORE_NAMESPACE();
namespace onmt::ops::simd::HWY_NAMESPACE {

// What one copy's row comes to, once its logits have become exp(logit - peak).
struct Copy {
  float inverse_mass;
  float log_sum;
  float expected_gap;
  float smoothed_loss;
  float plain_loss;
  bool is_correct;
};

// A row's largest logit and their sum, by lanes.
struct Extent {
  Vector best;
  Vector sum;

  template <class At>
  HWY_INLINE void add(At at, const float* z) {
    best = hn::Max(best, at.load(z, kMinusInfinity));
    sum = hn::Add(sum, at.load(z));
  }
};

Copy exponentiate_copy(float* z, const Extent& extent, const float* gap, std::int64_t size,
                       std::int64_t target, float smoothing) {
  const float peak = hn::ReduceMax(kFloats, extent.best);
  const float target_logit = z[target];
  Vector weighted = splat(0);
  const float mass = sum_of_exps(z, size, peak, [&](auto at, Vector power) HWY_ATTR {
    at.store(power, z);
    weighted = hn::MulAdd(power, at.load(gap), weighted);
  });

  const float log_sum = peak + std::log(mass);
  const float mean_logit = total(extent.sum) / static_cast<float>(size);
  return {.inverse_mass = 1 / mass,
          .log_sum = log_sum,
          .expected_gap = total(weighted) / mass,
          .smoothed_loss = log_sum - std::lerp(target_logit, mean_logit, smoothing),
          .plain_loss = log_sum - target_logit,
          .is_correct = target_logit >= peak};
}

void consistency_loss(const Block& first, const Block& second, const std::int64_t* targets,
                      float smoothing, const CopyWeights& weights, float gradient_scale,
                      float* statistics) {
  static thread_local Scratch scratch;
  const std::int64_t size = first.columns;
  float* gap = scratch.take(3 * size);
  const float share = smoothing / static_cast<float>(size);
  const float first_scale = gradient_scale * (1 - weights.second_share);
  const float second_scale = gradient_scale * weights.second_share;
  const Vector forward = splat(gradient_scale * weights.forward);
  const Vector reverse = splat(gradient_scale * weights.reverse);

  for (std::int64_t row = 0; row < first.rows; ++row, statistics += 4) {
    float* x = input_row(first, row, gap + size);
    float* y = input_row(second, row, gap + 2 * size);
    // The three rows outgrow the first-level cache, so each pass does all that it can.
    Extent of_x{splat(kMinusInfinity), splat(0)};
    Extent of_y = of_x;
    for_each_chunk(size, [&](auto at) HWY_ATTR {
      of_x.add(at, x);
      of_y.add(at, y);
      at.store(hn::Sub(at.load(x), at.load(y)), gap);
    });
    const Copy one = exponentiate_copy(x, of_x, gap, size, targets[row], smoothing);
    const Copy other = exponentiate_copy(y, of_y, gap, size, targets[row], smoothing);

    for_each_chunk(size, [&](auto at) HWY_ATTR {
      const Vector p = hn::Mul(at.load(x), splat(one.inverse_mass));
      const Vector q = hn::Mul(at.load(y), splat(other.inverse_mass));
      const Vector excess = hn::Sub(p, q);
      const Vector of_p =
          hn::MulAdd(forward, hn::Sub(at.load(gap), splat(one.expected_gap)), splat(first_scale));
      const Vector of_q = hn::MulAdd(reverse, hn::Sub(splat(other.expected_gap), at.load(gap)),
                                     splat(second_scale));
      at.store(hn::MulAdd(p, of_p, hn::MulSub(reverse, excess, splat(first_scale * share))), x);
      at.store(hn::MulSub(q, of_q, hn::MulAdd(forward, excess, splat(second_scale * share))), y);
    });
    x[targets[row]] -= first_scale * (1 - smoothing);
    y[targets[row]] -= second_scale * (1 - smoothing);
    write_row(x, first, row);
    write_row(y, second, row);

    const float shift = one.log_sum - other.log_sum;
    statistics[0] = std::lerp(one.smoothed_loss, other.smoothed_loss, weights.second_share);
    statistics[3] = weights.forward * (one.expected_gap - shift) +
                    weights.reverse * (shift - other.expected_gap);
    statistics[1] = one.plain_loss;
    statistics[2] = one.is_correct ? 1 : 0;
  }
}

}  // namespace onmt::ops::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace onmt::ops::simd {

HWY_EXPORT(consistency_loss);
void consistency_loss(const Block& first, const Block& second, const std::int64_t* targets,
                      float smoothing, const CopyWeights& weights, float gradient_scale,
                      float* statistics) {
  HWY_DYNAMIC_DISPATCH(consistency_loss)
  (first, second, targets, smoothing, weights, gradient_scale, statistics);
}

}  // namespace onmt::ops::simd
#endif
