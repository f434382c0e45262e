// What is done with a row of logits: the loss in training, the best tokens in decoding.
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "onmt/ops/cpu/simd/vocabulary.cpp"
#include <hwy/foreach_target.h>

#include "onmt/ops/cpu/simd/rows-inl.h"

HWY_BEFORE_NAMESPACE();
namespace onmt::ops::simd::HWY_NAMESPACE {

float log_sum_exp(const float* row, std::int64_t size, float peak) {
  Vector sum = splat(0);
  for_each_chunk(size, [&](auto at) HWY_ATTR {
    fetch(row + size + at.first);  // The next row.
    sum = hn::Add(sum, exp_of_negative(hn::Sub(at.load(row, kMinusInfinity), splat(peak))));
  });
  return peak + std::log(total(sum));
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
      log_sum = log_sum_exp(z, size, peak);
    }
    statistics[0] = log_sum - (1 - smoothing) * target_logit - share * total(sum);
    statistics[1] = log_sum - target_logit;
    statistics[2] = target_logit >= peak ? 1 : 0;
  }
}

void best_tokens(const Block& logits, std::int64_t k, float* log_probs, std::int64_t* ids) {
  static thread_local Scratch scratch;
  for (std::int64_t row = 0; row < logits.rows; ++row, log_probs += k, ids += k) {
    const float* z = input_row(logits, row, scratch.take(logits.columns));
    std::fill_n(log_probs, k, kMinusInfinity);
    std::fill_n(ids, k, 0);
    // Almost every vector falls short of the k-th best so far, and costs one comparison.
    float bar = kMinusInfinity;
    for_each_chunk(logits.columns, [&](auto at) HWY_ATTR {
      if (hn::AllFalse(kFloats, hn::Gt(at.load(z, kMinusInfinity), splat(bar)))) return;
      for (std::int64_t id = at.first; id < at.first + at.count; ++id) {
        if (!(z[id] > bar)) continue;
        std::int64_t place = k - 1;
        for (; place > 0 && log_probs[place - 1] < z[id]; --place) {
          log_probs[place] = log_probs[place - 1];
          ids[place] = ids[place - 1];
        }
        log_probs[place] = z[id];
        ids[place] = id;
        bar = log_probs[k - 1];
      }
    });
    const float log_sum = log_sum_exp(z, logits.columns, log_probs[0]);
    for (std::int64_t place = 0; place < k; ++place) log_probs[place] -= log_sum;
  }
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

HWY_EXPORT(best_tokens);
void best_tokens(const Block& logits, std::int64_t k, float* log_probs, std::int64_t* ids) {
  HWY_DYNAMIC_DISPATCH(best_tokens)(logits, k, log_probs, ids);
}

}  // namespace onmt::ops::simd
#endif
