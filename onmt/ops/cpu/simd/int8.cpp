// 8-bit GEMMs.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "onmt/ops/cpu/simd/int8.cpp"
#include <hwy/foreach_target.h>

#include "onmt/ops/cpu/simd/integers-inl.h"

HWY_BEFORE_NAMESPACE();
namespace onmt::ops::simd::HWY_NAMESPACE {

constexpr std::int64_t kQuadsAtOnce = kInt8DepthMultiple / kQuad;
constexpr float kSteps = 127;
constexpr int kInt8Rows = kAddsPairs ? 5 : kTileRows;  // The extra steps need registers too.
constexpr int kFetchingTiles = 4;  // So many share the fetching of the next panel.

float largest_magnitude(const float* row, std::int64_t size) {
  return largest_of(row, size, 0, [](Vector x) HWY_ATTR { return hn::Abs(x); });
}

// What one step is worth for each lane's output. Where pairs are added in 16 bits, no input may
// make that overflow. Inputs are unsigned, so a sum grows most if they pick all its weights of one
// sign.
Vector weight_steps(const float* column, std::int64_t depth) {
  // 128 times an input of 255 fits, and rounding may add half a step to each of a sum's weights.
  constexpr float kStepsInASum = 128 - kQuadsAtOnce;
  Vector largest = splat(0);
  Vector heaviest = splat(0);
  for (std::int64_t first = 0; first < depth; first += kInt8DepthMultiple) {
    Vector sums[2] = {splat(0), splat(0)};
    Vector magnitudes[2] = {splat(0), splat(0)};
    HWY_UNROLL(16)
    for (std::int64_t k = 0; k < kInt8DepthMultiple; ++k) {
      const Vector weight = hn::LoadU(kFloats, column + (first + k) * kPanelWidth);
      largest = hn::Max(largest, hn::Abs(weight));
      sums[k / 2 % 2] = hn::Add(sums[k / 2 % 2], weight);
      magnitudes[k / 2 % 2] = hn::Add(magnitudes[k / 2 % 2], hn::Abs(weight));
    }
    for (const int half : {0, 1})
      heaviest = hn::Max(heaviest, hn::Add(magnitudes[half], hn::Abs(sums[half])));
  }
  const Vector step =
      kAddsPairs ? hn::Div(heaviest, splat(2 * kStepsInASum)) : hn::Div(largest, splat(kSteps));
  return hn::IfThenElse(hn::Gt(step, splat(0)), step, splat(1));
}

void pack_int8(const Block& weight, const IntegerWeight& packed) {
  const float* panel = by_depth(weight, packed);
  for (std::int64_t n = 0; n < kPanelWidth; n += kLanes) {
    const Vector step = weight_steps(panel + n, packed.depth);
    auto sum = hn::Zero(kIntegers);
    for (std::int64_t k = 0; k < packed.depth; k += kQuad) {
      auto quad = hn::Zero(kIntegers);
      for (std::int64_t byte = kQuad - 1; byte >= 0; --byte) {
        const auto code =
            hn::NearestInt(hn::Div(hn::LoadU(kFloats, panel + (k + byte) * kPanelWidth + n), step));
        sum = hn::Add(sum, code);
        quad = hn::OrAnd(hn::ShiftLeft<8>(quad), code, hn::Set(kIntegers, 0xff));
      }
      hn::StoreU(quad, kIntegers,
                 reinterpret_cast<std::int32_t*>(packed.panels + k * kPanelWidth) + n);
    }
    hn::StoreU(step, kFloats, packed.scales + n);
    hn::StoreU(sum, kIntegers, packed.sums + n);
  }
}

void unpack_int8(const IntegerWeight& weight, const std::int64_t* ids, const Block& out) {
  static thread_local Scratch scratch;
  float* values = scratch.take(weight.depth);
  for (std::int64_t row = 0; row < out.rows; ++row) {
    const std::int64_t lane = ids[row] % kPanelWidth;
    const std::int8_t* column = weight.panels + (ids[row] - lane) * weight.depth + lane * kQuad;
    for (std::int64_t k = 0; k < weight.depth; ++k)
      values[k] = weight.scales[ids[row]] * column[(k - k % kQuad) * kPanelWidth + k % kQuad];
    if (weight.is_rotated) hadamard(values, weight.depth);
    write_row(values, out, row);
  }
}

void quantize_rows(const Block& a, bool is_rotated, const Int8Rows& rows) {
  static_assert(kInt8DepthMultiple % kLanes == 0, "the last vector of a row is stored whole");
  static thread_local Scratch scratch;
  const hn::Rebind<std::uint8_t, Floats> bytes;
  const std::int64_t depth = padded_depth(a.columns, is_rotated);
  const std::int64_t size = is_rotated ? depth : a.columns;
  for (std::int64_t m = 0; m < a.rows; ++m) {
    auto* row = static_cast<float*>(a.at(m));
    if (is_rotated) {
      read_row(a, m, row = scratch.take(depth));
      std::fill(row + a.columns, row + depth, 0);
      hadamard(row, depth);
    }
    const float magnitude = largest_magnitude(row, size);
    rows.scales[m] = magnitude > 0 ? magnitude / kSteps : 1;
    std::uint8_t* into = rows.values + m * depth;
    const Vector per_step = splat(1 / rows.scales[m]);
    for_each_chunk(size, [&](auto at) HWY_ATTR {
      const auto steps = hn::NearestInt(hn::Mul(at.load(row), per_step));
      const auto values = hn::DemoteTo(bytes, hn::Add(steps, hn::Set(kIntegers, kInputOffset)));
      hn::StoreU(values, bytes, into + at.first);
    });
    for (std::int64_t first = 0; rows.block_sums != nullptr && first < depth; first += kInt4Block) {
      int sum = -kInputOffset * kInt4Block;
      for (std::int64_t k = first; k < first + kInt4Block; ++k) {
        sum += into[k];
        into[k] ^= kInputOffset;
      }
      rows.block_sums[(m * depth + first) / kInt4Block] = static_cast<std::int16_t>(sum);
    }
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
    const auto down = hn::BitCast(unsigned_bytes, splat_quad(inputs + r * depth));
    HWY_UNROLL(4)
    for (int v = 0; v < kTileVectors; ++v) add(r, v, down, across[v]);
  }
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

// `weight`, `bias` and `out` start at the tile's panel; `a` and `out` at its first row. Meanwhile
// 1 / kSharing of a panel is fetched, from `prefetch` on.
template <int kRows, int kSharing>
HWY_NOINLINE void multiply_int8_tile(const Int8Rows& a, const IntegerWeight& weight,
                                     const float* bias, const Block& out,
                                     const std::int8_t* prefetch) {
  const std::int64_t depth = weight.depth;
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
    constexpr std::int64_t kBytes = kInt8DepthMultiple * kPanelWidth / kSharing;
    for (std::int64_t line = 0; line < kBytes; line += kLineBytes) {
      fetch(prefetch + k * kPanelWidth / kSharing + line);
    }
    add_products(a.values + k, depth, weight.panels + k * kPanelWidth, sums);
    // The pairs need the registers, so the sums are kept in memory.
    if constexpr (kAddsPairs && kRows > 2) asm volatile("" : : "r"(sums) : "memory");
  }
  store_tile(sums, a.scales, weight.scales, bias, out);
}

void multiply_int8(const Int8Rows& a, const IntegerWeight& weight, const float* bias,
                   const Block& out) {
  const std::int64_t depth = weight.depth;
  for (std::int64_t n = 0; n < out.columns; n += kPanelWidth) {
    const IntegerWeight panel{weight.panels + n * depth, weight.scales + n, weight.sums + n, depth};
    const auto multiply_tile = [&](std::int64_t m, auto sharing, std::int64_t ahead) HWY_ATTR {
      with_constant<kInt8Rows>(out.rows - m, [&](auto rows) HWY_ATTR {
        multiply_int8_tile<decltype(rows)::value, decltype(sharing)::value>(
            {a.values + m * depth, a.scales + m}, panel, bias ? bias + n : nullptr,
            out.row_range(m, rows).column_range(n, out.columns - n), panel.panels + ahead);
      });
    };
    if (out.rows <= kInt8Rows) {
      multiply_tile(0, std::integral_constant<int, 1>(), kStreamLead * sizeof(float));
      continue;
    }
    const std::int64_t size = kPanelWidth * depth;
    for (std::int64_t m = 0, tile = 0; m < out.rows; m += kInt8Rows, ++tile) {
      multiply_tile(m, std::integral_constant<int, kFetchingTiles>(),
                    tile < kFetchingTiles ? size + tile * size / kFetchingTiles : 0);
    }
  }
}

}  // namespace onmt::ops::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace onmt::ops::simd {

HWY_EXPORT(pack_int8);
void pack_int8(const Block& weight, const IntegerWeight& packed) {
  HWY_DYNAMIC_DISPATCH(pack_int8)(weight, packed);
}

HWY_EXPORT(unpack_int8);
void unpack_int8(const IntegerWeight& weight, const std::int64_t* ids, const Block& out) {
  HWY_DYNAMIC_DISPATCH(unpack_int8)(weight, ids, out);
}

HWY_EXPORT(quantize_rows);
void quantize_rows(const Block& a, bool is_rotated, const Int8Rows& rows) {
  HWY_DYNAMIC_DISPATCH(quantize_rows)(a, is_rotated, rows);
}

HWY_EXPORT(multiply_int8);
void multiply_int8(const Int8Rows& a, const IntegerWeight& weight, const float* bias,
                   const Block& out) {
  HWY_DYNAMIC_DISPATCH(multiply_int8)(a, weight, bias, out);
}

}  // namespace onmt::ops::simd
#endif
