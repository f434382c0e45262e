// 8-bit GEMMs. Weights have a scale per output and inputs a scale per row, so that a sentence's
// result does not depend on its batch.
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "onmt/ops/cpu/simd/int8.cpp"
#include <hwy/foreach_target.h>

#include "onmt/ops/cpu/simd/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace onmt::ops::simd::HWY_NAMESPACE {

using Integers = hn::RebindToSigned<Floats>;
constexpr Integers kIntegers;

// The instructions multiply unsigned inputs by signed weights, four neighbours at a time.
constexpr int kInputOffset = 128;
constexpr std::int64_t kQuad = 4;

// Before VNNI, x86 multiplies bytes only in pairs, into 16 bits, and widening such a sum costs as
// much again. So the pairs of several quads are added in 16 bits first. The weights' step is chosen
// so that no input can make that overflow.
constexpr bool kAddsPairs = HWY_ARCH_X86 && HWY_TARGET > HWY_AVX3_DL;
constexpr std::int64_t kQuadsAtOnce = kInt8DepthMultiple / kQuad;
constexpr float kSteps = 127;
constexpr int kInt8Rows = kAddsPairs ? 5 : kTileRows;  // The extra steps need registers too.
constexpr int kFetchingTiles = 4;  // So many share the fetching of the next panel.

float largest_magnitude(const float* row, std::int64_t size) {
  return largest_of(row, size, 0, [](Vector x) HWY_ATTR { return hn::Abs(x); });
}

// Inputs are unsigned, so a 16-bit sum grows most if they pick out all its weights of one sign.
float heaviest_side(const float* row, std::int64_t size) {
  float heaviest = 0;
  for (std::int64_t first = 0; first < size; first += kInt8DepthMultiple) {
    float sums[2] = {};
    float magnitudes[2] = {};
    for (std::int64_t k = first; k < std::min(first + kInt8DepthMultiple, size); ++k) {
      sums[k / 2 % 2] += row[k];
      magnitudes[k / 2 % 2] += std::abs(row[k]);
    }
    for (const int half : {0, 1}) {
      heaviest = std::max(heaviest, (magnitudes[half] + std::abs(sums[half])) / 2);
    }
  }
  return heaviest;
}

// What one step of a row of weights is worth.
float weight_step(const float* row, std::int64_t size) {
  // 128 times an input of 255 fits, and rounding may add half a step to each of a sum's weights.
  constexpr float kStepsInASum = 128 - kQuadsAtOnce;
  const float step =
      kAddsPairs ? heaviest_side(row, size) / kStepsInASum : largest_magnitude(row, size) / kSteps;
  return step > 0 ? step : 1;
}

void pack_int8(const Block& weight, const Int8Weight& packed) {
  const std::int64_t depth = round_up(weight.columns, kInt8DepthMultiple);
  for (std::int64_t n = 0; n < weight.rows; ++n) {
    const auto* row = static_cast<const float*>(weight.at(n));
    const float step = packed.scales[n] = weight_step(row, weight.columns);
    std::int8_t* column = packed.panels + (n - n % kPanelWidth) * depth + n % kPanelWidth * kQuad;
    std::int32_t sum = 0;
    for (std::int64_t k = 0; k < weight.columns; ++k) {
      const auto value = static_cast<std::int8_t>(std::nearbyint(row[k] / step));
      column[(k - k % kQuad) * kPanelWidth + k % kQuad] = value;
      sum += value;
    }
    packed.sums[n] = sum;
  }
}

void quantize_rows(const Block& a, const Int8Rows& rows) {
  static_assert(kInt8DepthMultiple % kLanes == 0, "the last vector of a row is stored whole");
  const hn::Rebind<std::uint8_t, Floats> bytes;
  const std::int64_t depth = round_up(a.columns, kInt8DepthMultiple);
  for (std::int64_t m = 0; m < a.rows; ++m) {
    const auto* row = static_cast<const float*>(a.at(m));
    const float magnitude = largest_magnitude(row, a.columns);
    rows.scales[m] = magnitude > 0 ? magnitude / kSteps : 1;
    std::uint8_t* into = rows.values + m * depth;
    const Vector per_step = splat(1 / rows.scales[m]);
    for_each_chunk(a.columns, [&](auto at) HWY_ATTR {
      const auto steps = hn::NearestInt(hn::Mul(at.load(row), per_step));
      const auto values = hn::DemoteTo(bytes, hn::Add(steps, hn::Set(kIntegers, kInputOffset)));
      hn::StoreU(values, bytes, into + at.first);
    });
  }
}

// Calls add(row, vector, a row's quad in every lane, that vector's quads of weights).
template <int kRows, class Add>
HWY_INLINE void for_each_product(const std::uint8_t* inputs, std::int64_t depth,
                                 const std::int8_t* weights, const Add& add) {
  const hn::Repartition<std::uint8_t, Floats> unsigned_bytes;
  const hn::Repartition<std::int8_t, Floats> signed_bytes;
  hn::Vec<decltype(signed_bytes)> across[kTileVectors];
  HWY_UNROLL(4)
  for (int v = 0; v < kTileVectors; ++v)
    across[v] = hn::LoadU(signed_bytes, weights + v * kLanes * kQuad);
  HWY_UNROLL(8)
  for (int r = 0; r < kRows; ++r) {
    std::int32_t quad = 0;
    std::memcpy(&quad, inputs + r * depth, kQuad);
    const auto down = hn::BitCast(unsigned_bytes, hn::Set(kIntegers, quad));
    HWY_UNROLL(4)
    for (int v = 0; v < kTileVectors; ++v) add(r, v, down, across[v]);
  }
}

// Keeps the compiler from gathering products before it adds them, for which registers are too few.
template <class Value>
HWY_INLINE void settle(Value& value) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_SSE2
  asm volatile("" : "+v"(value.raw));
#endif
}

// Adds kInt8DepthMultiple steps of the depth to a tile's sums.
template <int kRows>
HWY_INLINE void add_products(const std::uint8_t* inputs, std::int64_t depth,
                             const std::int8_t* weights,
                             hn::Vec<Integers> (&sums)[kRows][kTileVectors]) {
  const hn::Repartition<std::int16_t, Floats> halves;
  hn::Vec<decltype(halves)> pairs[kRows][kTileVectors];
  HWY_UNROLL(4)
  for (std::int64_t k = 0; k < kInt8DepthMultiple; k += kQuad) {
    for_each_product<kRows>(
        inputs + k, depth, weights + k * kPanelWidth,
        [&](int r, int v, auto down, auto across) HWY_ATTR {
          if constexpr (kAddsPairs) {
            const auto product = hn::SatWidenMulPairwiseAdd(halves, down, across);
            pairs[r][v] = k == 0 ? product : hn::Add(pairs[r][v], product);
            settle(pairs[r][v]);
            if (k + kQuad < kInt8DepthMultiple) return;
            sums[r][v] = hn::Add(
                sums[r][v], hn::WidenMulPairwiseAdd(kIntegers, pairs[r][v], hn::Set(halves, 1)));
          } else {
            sums[r][v] = hn::SumOfMulQuadAccumulate(kIntegers, down, across, sums[r][v]);
          }
        });
  }
}

// `weight`, `bias` and `out` start at the tile's panel; `a` and `out` at its first row.
template <int kRows>
HWY_NOINLINE void multiply_int8_tile(const Int8Rows& a, std::int64_t depth,
                                     const Int8Weight& weight, const float* bias, const Block& out,
                                     const std::int8_t* prefetch) {
  hn::Vec<Integers> sums[kRows][kTileVectors];
  HWY_UNROLL(8)
  for (int r = 0; r < kRows; ++r) {
    HWY_UNROLL(4)
    for (int v = 0; v < kTileVectors; ++v) {
      sums[r][v] = hn::Mul(hn::LoadU(kIntegers, weight.sums + v * kLanes),
                           hn::Set(kIntegers, -kInputOffset));
    }
  }
  for (std::int64_t k = 0; k < depth; k += kInt8DepthMultiple) {
    constexpr std::int64_t kBytes = kInt8DepthMultiple * kPanelWidth / kFetchingTiles;
    for (std::int64_t line = 0; line < kBytes; line += kLineBytes) {
      fetch(prefetch + k * kPanelWidth / kFetchingTiles + line);
    }
    add_products(a.values + k, depth, weight.panels + k * kPanelWidth, sums);
    // The pairs need the registers, so the sums are kept in memory.
    if constexpr (kAddsPairs && kRows > 2) asm volatile("" : : "r"(sums) : "memory");
  }
  auto* const first_row = static_cast<float*>(out.data);
  const std::int64_t stride = out.row_stride;
  const float* const row_scales = a.scales;
  const auto finish = [&](int v, auto at) HWY_ATTR {
    const Vector scales = at.load(weight.scales);
    const Vector offsets = bias ? at.load(bias) : splat(0);
    HWY_UNROLL(8)
    for (int r = 0; r < kRows; ++r) {
      const Vector scale = hn::Mul(scales, splat(row_scales[r]));
      at.store(hn::MulAdd(hn::ConvertTo(kFloats, sums[r][v]), scale, offsets),
               first_row + r * stride);
    }
  };
  HWY_UNROLL(4)
  for (int v = 0; v < kTileVectors; ++v) {
    const std::int64_t left = out.columns - v * kLanes;
    if (left >= kLanes) {
      finish(v, Chunk<true>{v * kLanes, kLanes});
    } else if (left > 0) {
      finish(v, Chunk<false>{v * kLanes, left});
    }
  }
}

void multiply_int8(const Int8Rows& a, std::int64_t k, const Int8Weight& weight, const float* bias,
                   const Block& out) {
  const std::int64_t depth = round_up(k, kInt8DepthMultiple);
  for (std::int64_t n = 0; n < out.columns; n += kPanelWidth) {
    const Int8Weight panel{weight.panels + n * depth, weight.scales + n, weight.sums + n};
    for (std::int64_t m = 0, tile = 0; m < out.rows; m += kInt8Rows, ++tile) {
      const bool fetches = out.rows > kInt8Rows && tile < kFetchingTiles;
      const std::int64_t size = kPanelWidth * depth;
      const std::int8_t* prefetch =
          panel.panels + (fetches ? size + tile * size / kFetchingTiles : 0);
      with_constant<kInt8Rows>(out.rows - m, [&](auto rows) HWY_ATTR {
        multiply_int8_tile<decltype(rows)::value>(
            {a.values + m * depth, a.scales + m}, depth, panel, bias ? bias + n : nullptr,
            out.row_range(m, rows).column_range(n, out.columns - n), prefetch);
      });
    }
  }
}

}  // namespace onmt::ops::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace onmt::ops::simd {

HWY_EXPORT(pack_int8);
void pack_int8(const Block& weight, const Int8Weight& packed) {
  HWY_DYNAMIC_DISPATCH(pack_int8)(weight, packed);
}

HWY_EXPORT(quantize_rows);
void quantize_rows(const Block& a, const Int8Rows& rows) {
  HWY_DYNAMIC_DISPATCH(quantize_rows)(a, rows);
}

HWY_EXPORT(multiply_int8);
void multiply_int8(const Int8Rows& a, std::int64_t k, const Int8Weight& weight, const float* bias,
                   const Block& out) {
  HWY_DYNAMIC_DISPATCH(multiply_int8)(a, k, weight, bias, out);
}

}  // namespace onmt::ops::simd
#endif
