// A decoding step's attention: one query against rows that lie anywhere in the cache.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "onmt/ops/cpu/simd/cached_attention.cpp"
#include <hwy/foreach_target.h>

#include "onmt/ops/cpu/simd/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace onmt::ops::simd::HWY_NAMESPACE {

// One query's rows of the cache, as fp32.
class SeenRows {
 public:
  SeenRows(const Block& cache, const std::int32_t* rows, std::int64_t count, float* spare)
      : first_(static_cast<const float*>(cache.data)), stride_(cache.row_stride), rows_(rows) {
    if (cache.element == Element::f32) return;
    for (std::int64_t n = 0; n < count; ++n) read_row(cache, rows[n], spare + n * cache.columns);
    first_ = spare;
    stride_ = cache.columns;
    rows_ = nullptr;
  }

  const float* operator[](std::int64_t n) const {
    return first_ + (rows_ ? rows_[n] : n) * stride_;
  }

 private:
  const float* first_;
  std::int64_t stride_;
  const std::int32_t* rows_;
};

// Independent sums in flight, which hide each other's latency.
constexpr int kSumsAtOnce = 4;

template <int kKeys>
HWY_INLINE void score_keys(const float* query, const SeenRows& keys, std::int64_t first,
                           std::int64_t column, std::int64_t width, float* scores) {
  Vector sums[kKeys];
  const float* key[kKeys];
  for (int n = 0; n < kKeys; ++n) {
    sums[n] = splat(0);
    key[n] = keys[first + n] + column;
  }
  for_each_chunk(width, [&](auto at) HWY_ATTR {
    const Vector part = at.load(query);
    for (int n = 0; n < kKeys; ++n) sums[n] = hn::MulAdd(part, at.load(key[n]), sums[n]);
  });
  for (int n = 0; n < kKeys; ++n) scores[first + n] = total(sums[n]);
}

void mix_values(const float* weights, const SeenRows& values, std::int64_t count,
                std::int64_t column, std::int64_t width, float* out) {
  std::int64_t done = 0;
  for (; done + kSumsAtOnce * kLanes <= width; done += kSumsAtOnce * kLanes) {
    Vector sums[kSumsAtOnce];
    for (Vector& sum : sums) sum = splat(0);
    for (std::int64_t n = 0; n < count; ++n) {
      const float* value = values[n] + column + done;
      for (int v = 0; v < kSumsAtOnce; ++v) {
        sums[v] = hn::MulAdd(splat(weights[n]), hn::LoadU(kFloats, value + v * kLanes), sums[v]);
      }
    }
    for (int v = 0; v < kSumsAtOnce; ++v) hn::StoreU(sums[v], kFloats, out + done + v * kLanes);
  }
  for_each_chunk(width - done, [&](auto at) HWY_ATTR {
    Vector sum = splat(0);
    for (std::int64_t n = 0; n < count; ++n) {
      sum = hn::MulAdd(splat(weights[n]), at.load(values[n] + column + done), sum);
    }
    at.store(sum, out + done);
  });
}

void attend_cached(const HeadGroup& inputs, const CachedRule& rule, const Block& out,
                   float* first_head_weights) {
  const std::int64_t width = rule.width;
  const std::int64_t count = rule.count;
  static thread_local Scratch scratch;
  const std::int64_t heads = out.columns / width;
  const std::int64_t group = out.columns / inputs.key.columns;
  const std::int64_t widened = inputs.key.element == Element::f32 ? 0 : count * inputs.key.columns;
  float* query = scratch.take(2 * out.columns + heads * count + widened);
  const auto weights = [&](std::int64_t head) { return query + 2 * out.columns + head * count; };

  read_row(inputs.query, 0, query);
  scale_row(query, out.columns, rule.scale);
  const SeenRows keys(inputs.key, rule.rows, count, weights(heads));
  for (std::int64_t n = 0; n < count; n += kSumsAtOnce) {
    with_constant<kSumsAtOnce>(count - n, [&](auto some) HWY_ATTR {
      for (std::int64_t head = 0; head < heads; ++head) {
        const std::int64_t key_head = group == 1 ? head : head / group;
        score_keys<decltype(some)::value>(query + head * width, keys, n, key_head * width, width,
                                          weights(head));
      }
    });
  }
  for (std::int64_t head = 0; head < heads; ++head) {
    for (std::int64_t n = 0; rule.bias && n < count; ++n) {
      weights(head)[n] += rule.bias.at(head, n + 1 - count);
    }
    softmax(weights(head), count);
  }
  if (first_head_weights) copy_floats(weights(0), count, first_head_weights);

  float* result = output_row(out, 0, query + out.columns);
  const SeenRows values(inputs.value, rule.rows, count, weights(heads));
  for (std::int64_t head = 0; head < heads; ++head) {
    mix_values(weights(head), values, count, head / group * width, width, result + head * width);
  }
  write_row(result, out, 0);
}

}  // namespace onmt::ops::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace onmt::ops::simd {

HWY_EXPORT(attend_cached);
void attend_cached(const HeadGroup& inputs, const CachedRule& rule, const Block& out,
                   float* first_head_weights) {
  HWY_DYNAMIC_DISPATCH(attend_cached)(inputs, rule, out, first_head_weights);
}

}  // namespace onmt::ops::simd
#endif
