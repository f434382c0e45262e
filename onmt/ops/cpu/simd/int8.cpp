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

// Before VNNI, x86 adds neighbouring products in 16 bits, which 7-bit weights cannot overflow.
constexpr bool kAddsPairs = HWY_ARCH_X86 && HWY_TARGET > HWY_AVX3_DL;
constexpr float kWeightSteps = kAddsPairs ? 63 : 127;
constexpr float kInputSteps = 127;
constexpr int kInt8Rows = kAddsPairs ? 5 : kTileRows;  // The extra steps need registers too.
constexpr int kFetchingTiles = 4;  // So many share the fetching of the next panel.

template <class Inputs, class Weights>
HWY_INLINE hn::Vec<Integers> add_quads(Inputs inputs, Weights weights, hn::Vec<Integers> sums) {
  if constexpr (!kAddsPairs) return hn::SumOfMulQuadAccumulate(kIntegers, inputs, weights, sums);
  const hn::Repartition<std::int16_t, Floats> halves;
  const auto pairs = hn::SatWidenMulPairwiseAdd(halves, inputs, weights);
  return hn::Add(sums, hn::WidenMulPairwiseAdd(kIntegers, pairs, hn::Set(halves, 1)));
}

// What one step is worth.
float step_size(const float* row, std::int64_t size, float steps) {
  Vector extreme = splat(0);
  for_each_chunk(size,
                 [&](auto at) HWY_ATTR { extreme = hn::Max(extreme, hn::Abs(at.load(row))); });
  const float magnitude = hn::ReduceMax(kFloats, extreme);
  return magnitude > 0 ? magnitude / steps : 1;
}

void pack_int8(const Block& weight, const Int8Weight& packed) {
  const std::int64_t depth = round_up(weight.columns, kQuad);
  for (std::int64_t n = 0; n < weight.rows; ++n) {
    const auto* row = static_cast<const float*>(weight.at(n));
    const float step = packed.scales[n] = step_size(row, weight.columns, kWeightSteps);
    std::int8_t* column = packed.panels + (n - n % kPanelWidth) * depth + n % kPanelWidth * kQuad;
    for (std::int64_t k = 0; k < weight.columns; ++k) {
      const auto value = static_cast<std::int8_t>(std::nearbyint(row[k] / step));
      column[(k - k % kQuad) * kPanelWidth + k % kQuad] = value;
      packed.sums[n] += value;
    }
  }
}

void quantize_rows(const Block& a, const Int8Rows& rows) {
  const hn::Rebind<std::uint8_t, Floats> bytes;
  const std::int64_t depth = round_up(a.columns, kQuad);
  for (std::int64_t m = 0; m < a.rows; ++m) {
    const auto* row = static_cast<const float*>(a.at(m));
    rows.scales[m] = step_size(row, a.columns, kInputSteps);
    const Vector per_step = splat(1 / rows.scales[m]);
    for_each_chunk(a.columns, [&](auto at) HWY_ATTR {
      const auto steps = hn::NearestInt(hn::Mul(at.load(row), per_step));
      hn::StoreN(hn::DemoteTo(bytes, hn::Add(steps, hn::Set(kIntegers, kInputOffset))), bytes,
                 rows.values + m * depth + at.first, round_up(at.count, kQuad));
    });
  }
}

// `weight`, `bias` and `out` start at the tile's panel; `a` and `out` at its first row.
template <int kRows>
HWY_NOINLINE void multiply_int8_tile(const Int8Rows& a, std::int64_t depth,
                                     const Int8Weight& weight, const float* bias, const Block& out,
                                     const std::int8_t* prefetch) {
  const hn::Repartition<std::uint8_t, Floats> inputs;
  const hn::Repartition<std::int8_t, Floats> weights;
  hn::Vec<Integers> sums[kRows][kTileVectors];
  HWY_UNROLL(8)
  for (int r = 0; r < kRows; ++r) {
    HWY_UNROLL(4)
    for (int v = 0; v < kTileVectors; ++v) {
      sums[r][v] = hn::Mul(hn::LoadU(kIntegers, weight.sums + v * kLanes),
                           hn::Set(kIntegers, -kInputOffset));
    }
  }
  HWY_UNROLL(2)
  for (std::int64_t k = 0; k < depth; k += kQuad) {
    fetch(prefetch + k * kPanelWidth / kFetchingTiles);
    hn::Vec<decltype(weights)> across[kTileVectors];
    HWY_UNROLL(4)
    for (int v = 0; v < kTileVectors; ++v) {
      across[v] = hn::LoadU(weights, weight.panels + k * kPanelWidth + v * kLanes * kQuad);
    }
    HWY_UNROLL(8)
    for (int r = 0; r < kRows; ++r) {
      std::int32_t quad = 0;
      std::memcpy(&quad, a.values + r * depth + k, kQuad);
      const auto down = hn::BitCast(inputs, hn::Set(kIntegers, quad));
      HWY_UNROLL(4)
      for (int v = 0; v < kTileVectors; ++v) {
        sums[r][v] = add_quads(down, across[v], sums[r][v]);
      }
    }
  }
  HWY_UNROLL(8)
  for (int r = 0; r < kRows; ++r) {
    HWY_UNROLL(4)
    for (int v = 0; v < kTileVectors; ++v) {
      const auto finish = [&](auto at) HWY_ATTR {
        const Vector scale = hn::Mul(at.load(weight.scales), splat(a.scales[r]));
        at.store(
            hn::MulAdd(hn::ConvertTo(kFloats, sums[r][v]), scale, bias ? at.load(bias) : splat(0)),
            static_cast<float*>(out.at(r)));
      };
      const std::int64_t left = out.columns - v * kLanes;
      if (left >= kLanes) {
        finish(Chunk<true>{v * kLanes, kLanes});
      } else if (left > 0) {
        finish(Chunk<false>{v * kLanes, left});
      }
    }
  }
}

void multiply_int8(const Int8Rows& a, std::int64_t k, const Int8Weight& weight, const float* bias,
                   const Block& out) {
  const std::int64_t depth = round_up(k, kQuad);
  for (std::int64_t n = 0; n < out.columns; n += kPanelWidth) {
    const Int8Weight panel{weight.panels + n * depth, weight.scales + n, weight.sums + n};
    const bool has_next = n + kPanelWidth < out.columns && out.rows > kInt8Rows;
    for (std::int64_t m = 0, tile = 0; m < out.rows; m += kInt8Rows, ++tile) {
      const bool fetches = has_next && tile < kFetchingTiles;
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
