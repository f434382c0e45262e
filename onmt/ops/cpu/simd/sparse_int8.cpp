// The 8-bit GEMM after a ReLU. Of T5's quads of inputs there, five in six are all zeros.
#include <vector>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "onmt/ops/cpu/simd/sparse_int8.cpp"
#include <hwy/foreach_target.h>

#include "onmt/ops/cpu/simd/integers-inl.h"

HWY_BEFORE_NAMESPACE();
namespace onmt::ops::simd::HWY_NAMESPACE {

// The quads of some rows that are not all zeros, without the inputs' offset.
struct Quads {
  std::vector<std::int32_t> values;
  std::vector<std::int32_t> offsets;  // Of each one's weights in a panel.
  std::vector<std::size_t> starts;    // [rows + 1]

  // False if an input is negative, or if over half of the quads would be kept.
  bool list(const std::uint8_t* inputs, std::int64_t rows, std::int64_t depth) {
    const std::int64_t in_row = depth / kQuad;
    const auto most = static_cast<std::size_t>(rows * in_row / 2);
    const auto zeros = hn::Set(kIntegers, static_cast<std::int32_t>(kInputOffset * 0x01010101U));
    starts.assign(1, 0);
    std::size_t count = 0;
    for (std::int64_t row = 0; row < rows; ++row) {
      values.resize(std::max(values.size(), count + in_row + kLanes));
      offsets.resize(values.size());
      const auto* quads = reinterpret_cast<const std::int32_t*>(inputs + row * depth);
      for (std::int64_t first = 0; first < in_row; first += kLanes) {
        const auto own =
            hn::Xor(hn::LoadNOr(zeros, kIntegers, quads + first, in_row - first), zeros);
        if (!hn::AllTrue(kIntegers, hn::Eq(hn::And(own, zeros), hn::Zero(kIntegers)))) return false;
        const auto is_kept = hn::Ne(own, hn::Zero(kIntegers));
        hn::CompressStore(own, is_kept, kIntegers, &values[count]);
        count += hn::CompressStore(
            hn::Mul(hn::Iota(kIntegers, first), hn::Set(kIntegers, kQuad * kPanelWidth)), is_kept,
            kIntegers, &offsets[count]);
      }
      if (count > most) return false;
      starts.push_back(count);
    }
    return true;
  }
};

// One row times kPanels panels. `weight`, `bias` and `out` start at the first of those.
template <int kPanels>
HWY_INLINE void multiply_row(const Quads& quads, std::int64_t row, const float* scale,
                             const IntegerWeight& weight, const float* bias, const Block& out) {
  const hn::Repartition<std::uint8_t, Floats> unsigned_bytes;
  const hn::Repartition<std::int8_t, Floats> signed_bytes;
  const hn::Repartition<std::int16_t, Floats> halves;
  hn::Vec<Integers> sums[kPanels][1][kTileVectors];
  for (auto& of_panel : sums) {
    for (auto& sum : of_panel[0]) sum = hn::Zero(kIntegers);
  }
  HWY_UNROLL(1)
  for (std::size_t n = quads.starts[row]; n < quads.starts[row + 1]; ++n) {
    const auto down = hn::BitCast(unsigned_bytes, hn::Set(kIntegers, quads.values[n]));
    HWY_UNROLL(4)
    for (int panel = 0; panel < kPanels; ++panel) {
      const std::int8_t* weights =
          weight.panels + panel * kPanelWidth * weight.depth + quads.offsets[n];
      HWY_UNROLL(4)
      for (int v = 0; v < kTileVectors; ++v) {
        const auto across = hn::LoadU(signed_bytes, weights + v * kLanes * kQuad);
        auto& sum = sums[panel][0][v];
        if constexpr (kAddsPairs) {
          sum = hn::Add(sum, hn::WidenMulPairwiseAdd(
                                 kIntegers, hn::SatWidenMulPairwiseAdd(halves, down, across),
                                 hn::Set(halves, 1)));
        } else {
          sum = hn::SumOfMulQuadAccumulate(kIntegers, down, across, sum);
        }
      }
    }
  }
  HWY_UNROLL(4)
  for (int panel = 0; panel < kPanels; ++panel) {
    const std::int64_t n = panel * kPanelWidth;
    store_tile(sums[panel], scale, weight.scales + n, bias ? bias + n : nullptr,
               out.column_range(n, out.columns - n));
  }
}

bool multiply_int8_if_sparse(const Int8Rows& a, const IntegerWeight& weight, const float* bias,
                             const Block& out) {
  static thread_local Quads own_quads;
  Quads& quads = own_quads;
  const std::int64_t depth = weight.depth;
  // Few rows wait for the weights, which come sooner as one stream than in scattered lines.
  constexpr std::int64_t kFewestRows = 8;
  if (out.rows < kFewestRows || !quads.list(a.values, out.rows, depth)) return false;
  const std::int64_t portion = round_up(kStripWidth * depth / out.rows, kLineBytes);
  for (std::int64_t n = 0; n < out.columns; n += kStripWidth) {
    const IntegerWeight strip{weight.panels + n * depth, weight.scales + n, nullptr, depth};
    const std::int8_t* upcoming =
        strip.panels + kStripWidth * depth;  // Each row fetches a portion.

    with_constant<kStripPanels>(
        (out.columns - n + kPanelWidth - 1) / kPanelWidth, [&](auto panels) HWY_ATTR {
          for (std::int64_t row = 0; row < out.rows; ++row) {
            for (std::int64_t line = 0; line < portion; line += kLineBytes)
              fetch(upcoming + row * portion + line);
            multiply_row<decltype(panels)::value>(
                quads, row, a.scales + row, strip, bias ? bias + n : nullptr,
                out.row_range(row, 1).column_range(n, out.columns - n));
          }
        });
  }
  return true;
}

}  // namespace onmt::ops::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace onmt::ops::simd {

HWY_EXPORT(multiply_int8_if_sparse);
bool multiply_int8_if_sparse(const Int8Rows& a, const IntegerWeight& weight, const float* bias,
                             const Block& out) {
  return HWY_DYNAMIC_DISPATCH(multiply_int8_if_sparse)(a, weight, bias, out);
}

}  // namespace onmt::ops::simd
#endif
