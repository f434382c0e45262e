// A decoding step's attention: one query against rows that lie anywhere in the cache.
#include <vector>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "onmt/ops/cpu/simd/cached_attention.cpp"
#include <hwy/foreach_target.h>

#include "onmt/ops/cpu/simd/rows-inl.h"

HWY_BEFORE_NAMESPACE();
namespace onmt::ops::simd::HWY_NAMESPACE {

// Keys are scored four at a time, and a head's scores fill whole vectors. So the list of rows is
// padded with its last one, which then gets no weight.
constexpr std::int64_t kKeysAtOnce = 4;
constexpr std::int64_t kPadding = std::max(kKeysAtOnce, kLanes);

// One query's rows of the cache, as fp32.
void list_rows(const Block& cache, const CachedRule& rule, float* spare,
               std::vector<const float*>& rows) {
  rows.resize(round_up(rule.count, kPadding));
  for (std::int64_t n = 0; n < rule.count; ++n)
    rows[n] = input_row(cache, rule.rows[n], spare + n * cache.columns);
  std::fill(rows.begin() + rule.count, rows.end(), rows[rule.count - 1]);
}

// Fetches what the next query reads, since cache rows lie too far apart for the processor to
// foresee. A sentence's hypotheses share most rows, and those are at hand already.
HWY_INLINE void fetch_upcoming(const HeadGroup& inputs, const CachedRule& rule) {
  for (std::int64_t n = 0; n < std::ssize(rule.upcoming); ++n) {
    if (n < rule.count && rule.upcoming[n] == rule.rows[n]) continue;
    fetch_block(inputs.key.row_range(rule.upcoming[n], 1));
    fetch_block(inputs.value.row_range(rule.upcoming[n], 1));
  }
}

// Adds up the groups of four lanes.
template <class Tag>
HWY_INLINE void store_quad_sum(Tag tag, hn::Vec<Tag> quads, float* out) {
  if constexpr (hn::MaxLanes(Tag()) <= 4) {
    hn::StoreU(quads, tag, out);
  } else {
    const hn::Half<Tag> half;
    store_quad_sum(half, hn::Add(hn::LowerHalf(half, quads), hn::UpperHalf(half, quads)), out);
  }
}

// The totals of four vectors, in half the steps that they would take one by one.
HWY_INLINE void store_totals(const Vector (&sums)[kKeysAtOnce], float* out) {
#if HWY_TARGET == HWY_SCALAR
  for (int n = 0; n < kKeysAtOnce; ++n) out[n] = total(sums[n]);
#else
  const auto fold = [](Vector a, Vector b) HWY_ATTR {
    return hn::Add(hn::InterleaveLower(kFloats, a, b), hn::InterleaveUpper(kFloats, a, b));
  };
  store_quad_sum(kFloats, fold(fold(sums[0], sums[2]), fold(sums[1], sums[3])), out);
#endif
}

HWY_INLINE void score_keys(const float* query, const float* const* keys, std::int64_t column,
                           std::int64_t width, float* scores) {
  Vector sums[kKeysAtOnce];
  HWY_UNROLL(4)
  for (Vector& sum : sums) sum = splat(0);
  for_each_chunk(width, [&](auto at) HWY_ATTR {
    const Vector part = at.load(query);
    HWY_UNROLL(4)
    for (int n = 0; n < kKeysAtOnce; ++n)
      sums[n] = hn::MulAdd(part, at.load(keys[n] + column), sums[n]);
  });
  store_totals(sums, scores);
}

// out = factor * weights x values, for an even `count`.
HWY_INLINE void mix_values(const float* weights, float factor, const float* const* values,
                           std::int64_t count, std::int64_t column, std::int64_t width,
                           float* out) {
  constexpr int kVectors = 4;
  std::int64_t done = 0;
  for (; done + kVectors * kLanes <= width; done += kVectors * kLanes) {
    Vector sums[2][kVectors];
    HWY_UNROLL(4)
    for (int v = 0; v < kVectors; ++v) sums[0][v] = sums[1][v] = splat(0);
    for (std::int64_t n = 0; n < count; n += 2) {
      HWY_UNROLL(2)
      for (int turn = 0; turn < 2; ++turn) {
        const float* value = values[n + turn] + column + done;
        HWY_UNROLL(4)
        for (int v = 0; v < kVectors; ++v) {
          sums[turn][v] = hn::MulAdd(splat(weights[n + turn]),
                                     hn::LoadU(kFloats, value + v * kLanes), sums[turn][v]);
        }
      }
    }
    HWY_UNROLL(4)
    for (int v = 0; v < kVectors; ++v) {
      hn::StoreU(hn::Mul(hn::Add(sums[0][v], sums[1][v]), splat(factor)), kFloats,
                 out + done + v * kLanes);
    }
  }
  for_each_chunk(width - done, [&](auto at) HWY_ATTR {
    Vector sum = splat(0);
    for (std::int64_t n = 0; n < count; ++n) {
      sum = hn::MulAdd(splat(weights[n]), at.load(values[n] + column + done), sum);
    }
    at.store(hn::Mul(sum, splat(factor)), out + done);
  });
}

void attend_cached(const HeadGroup& inputs, const CachedRule& rule, const Block& out,
                   float* first_head_weights) {
  static thread_local Scratch scratch;
  static thread_local std::vector<const float*> keys;
  static thread_local std::vector<const float*> values;
  const std::int64_t width = rule.width;
  const std::int64_t count = rule.count;
  const std::int64_t padded = round_up(count, kPadding);
  const std::int64_t heads = out.columns / width;
  const std::int64_t group = out.columns / inputs.key.columns;
  const std::int64_t widened = inputs.key.element == Element::f32 ? 0 : count * inputs.key.columns;
  float* query = scratch.take(2 * out.columns + heads * (padded + 1) + 2 * widened);
  const auto weights = [&](std::int64_t head) { return query + 2 * out.columns + head * padded; };
  const auto column_of = [&](std::int64_t head) {
    return (group == 1 ? head : head / group) * width;
  };
  float* factors = weights(heads);

  read_row(inputs.query, 0, query);
  scale_row(query, out.columns, rule.scale);
  list_rows(inputs.key, rule, factors + heads, keys);
  list_rows(inputs.value, rule, factors + heads + widened, values);
  for (std::int64_t n = 0; n < count; n += kKeysAtOnce) {
    for (std::int64_t head = 0; head < heads; ++head)
      score_keys(query + head * width, &keys[n], column_of(head), width, weights(head) + n);
  }
  fetch_upcoming(inputs, rule);
  // A softmax is a chain of short steps. So each step is taken for all heads, which then overlap.
  for (std::int64_t head = 0; head < heads; ++head) {
    for (std::int64_t n = 0; rule.bias && n < count; ++n)
      weights(head)[n] += rule.bias.at(head, n + 1 - count);
    float* last = weights(head) + padded - kPadding;
    for_each_chunk(kPadding, [&](auto at) HWY_ATTR {
      const auto is_key =
          hn::FirstN(kFloats, std::max<std::int64_t>(count + kPadding - padded - at.first, 0));
      at.store(hn::IfThenElse(is_key, at.load(last), splat(kMinusInfinity)), last);
    });
    factors[head] = largest(weights(head), padded);
  }
  for (std::int64_t head = 0; head < heads; ++head) {
    factors[head] = 1 / exponentiate(weights(head), padded, factors[head]);
  }
  for (std::int64_t n = 0; first_head_weights && n < count; ++n)
    first_head_weights[n] = weights(0)[n] * factors[0];

  float* result = output_row(out, 0, query + out.columns);
  for (std::int64_t head = 0; head < heads; ++head) {
    mix_values(weights(head), factors[head], values.data(), round_up(count, 2), column_of(head),
               width, result + head * width);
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
