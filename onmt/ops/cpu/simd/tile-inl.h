// The register-blocked core of every fp32 product, included once for each instruction set.
#if defined(ONMT_SIMD_TILE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef ONMT_SIMD_TILE_INL_H
#undef ONMT_SIMD_TILE_INL_H
#else
#define ONMT_SIMD_TILE_INL_H
#endif

#include "onmt/ops/cpu/simd/rows-inl.h"

HWY_BEFORE_NAMESPACE();
namespace onmt::ops::simd::HWY_NAMESPACE {

// A tile's sums fill three quarters of the registers.
inline constexpr int kTileRows = 6;
inline constexpr int kTileVectors = HWY_REGISTERS >= 32 ? 4 : 2;
inline constexpr std::int64_t kPanelWidth = kTileVectors * kLanes;

// A sparse product takes one row at a time, and so needs a wider strip to keep as many sums going.
inline constexpr int kStripVectors = 8;
inline constexpr int kStripPanels = kStripVectors / kTileVectors;
inline constexpr std::int64_t kStripWidth = kStripVectors * kLanes;

// Up to `most` rows from `first` on. Near the end of x there are fewer, and past it none.
inline Block rows_from(std::int64_t first, const Block& x, std::int64_t most) {
  first = std::min(first, x.rows);
  return x.row_range(first, std::min(most, x.rows - first));
}

inline Block columns_from(std::int64_t first, const Block& x, std::int64_t most) {
  return rows_from(first, x.transposed(), most).transposed();
}

// out [rows, columns] = start + a [rows, depth] b [depth, columns], at most one panel wide.
struct Product {
  const float* a;
  std::int64_t a_row_stride;  // Of the operands' strides, only those that the Layout leaves open.
  std::int64_t a_depth_stride;
  const float* b;  // Rows can be read up to a whole vector.
  std::int64_t b_stride;
  const float* start;  // Null for zeros.
  std::int64_t start_stride;
  float* out;
  std::int64_t out_stride;
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t depth;
  const float* upcoming = nullptr;  // The next panel, to fetch from memory meanwhile.
};

// With kPaired, each 32-bit word of the operands holds two bf16 values that are neighbours in
// depth. Some processors multiply those at twice the rate of fp32.
template <bool kPaired>
HWY_INLINE Vector multiply_add(Vector a, Vector b, Vector sum) {
  if constexpr (!kPaired) return hn::MulAdd(a, b, sum);
  const hn::Repartition<hwy::bfloat16_t, Floats> halves;
  Vector other = splat(0);
  sum = hn::ReorderWidenMulAccumulate(kFloats, hn::BitCast(halves, a), hn::BitCast(halves, b), sum,
                                      other);
  return hn::RearrangeToOddPlusEven(sum, other);
}

// How the operands lie. Strides that the compiler knows spare the inner loop a third of its
// instructions, which shows when another thread shares the core.
enum class Layout {
  any,
  rows,   // b is a panel, and the rows of a are contiguous.
  tiles,  // b is a panel, and a is [rows / kTileRows][depth][kTileRows].
};

inline constexpr int kStepsAtOnce = 4;

// The innermost loop of the GEMM: computes kRows rows and kVectors vectors of the output in
// registers. It also prefetches 1 / kStepsAtOnce of a panel from `prefetch` on, for the panel that
// comes next.
template <int kRows, int kVectors, Layout kLayout, bool kPaired>
HWY_NOINLINE void multiply_tile(const Product& p, std::int64_t first_row, const float* prefetch) {
  const Chunk<false> last{(kVectors - 1) * kLanes, p.columns - (kVectors - 1) * kLanes};
  const bool ragged = last.count < kLanes;

  Vector sums[kRows][kVectors];
  HWY_UNROLL(8)
  for (int r = 0; r < kRows; ++r) {
    const float* start = p.start ? p.start + (first_row + r) * p.start_stride : nullptr;
    HWY_UNROLL(4)
    for (int v = 0; v < kVectors; ++v) {
      sums[r][v] = !start                        ? splat(0)
                   : ragged && v == kVectors - 1 ? last.load(start)
                                                 : hn::LoadU(kFloats, start + v * kLanes);
    }
  }

  constexpr bool kTiled = kLayout == Layout::tiles;
  const float* a = p.a + first_row * (kTiled ? p.depth : p.a_row_stride);
  const float* b = p.b;
  const std::int64_t row_stride = kTiled ? 1 : p.a_row_stride;
  const std::int64_t a_step = kTiled ? kTileRows : kLayout == Layout::rows ? 1 : p.a_depth_stride;
  const std::int64_t b_step = kLayout == Layout::any ? p.b_stride : kPanelWidth;
  const auto step = [&]() HWY_ATTR {
    // A tile of few rows may be the only one, and then waits for the weights to come from memory.
    if constexpr (kLayout == Layout::rows && kRows < kTileRows) {
      for (int line = 0; line < kPanelWidth; line += kLineFloats) fetch(b + kStreamLead + line);
    }
    Vector across[kVectors];
    HWY_UNROLL(4)
    for (int v = 0; v < kVectors; ++v) across[v] = hn::LoadU(kFloats, b + v * kLanes);
    HWY_UNROLL(8)
    for (int r = 0; r < kRows; ++r) {
      const Vector down = splat(a[r * row_stride]);
      HWY_UNROLL(4)
      for (int v = 0; v < kVectors; ++v)
        sums[r][v] = multiply_add<kPaired>(down, across[v], sums[r][v]);
    }
    a += a_step;
    b += b_step;
  };
  std::int64_t left = p.depth;
  if constexpr (kLayout != Layout::any) {
    for (; left >= kStepsAtOnce; left -= kStepsAtOnce, prefetch += kPanelWidth) {
      for (int line = 0; line < kPanelWidth; line += kLineFloats) fetch(prefetch + line);
      HWY_UNROLL(4)
      for (int n = 0; n < kStepsAtOnce; ++n) step();
    }
  }
  for (; left > 0; --left) step();

  HWY_UNROLL(8)
  for (int r = 0; r < kRows; ++r) {
    float* out = p.out + (first_row + r) * p.out_stride;
    HWY_UNROLL(4)
    for (int v = 0; v < kVectors; ++v) {
      if (ragged && v == kVectors - 1) {
        last.store(sums[r][v], out);
      } else {
        hn::StoreU(sums[r][v], kFloats, out + v * kLanes);
      }
    }
  }
}

// Calls visit(std::integral_constant<int, n>) for a run-time n from 1 to kLargest.
template <int kLargest, class Visit>
HWY_INLINE void with_constant(std::int64_t n, const Visit& visit) {
  if constexpr (kLargest > 1) {
    if (n < kLargest) return with_constant<kLargest - 1>(n, visit);
  }
  visit(std::integral_constant<int, kLargest>());
}

// Computes one panel of the output, a tile at a time. `before_tile` lets the caller prefetch.
template <Layout kLayout, bool kPaired, class Callback>
HWY_INLINE void multiply_panel(const Product& p, const Callback& before_tile) {
  with_constant<kTileVectors>((p.columns + kLanes - 1) / kLanes, [&](auto vectors) HWY_ATTR {
    for (std::int64_t row = 0, tile = 0; row < p.rows; row += kTileRows, ++tile) {
      before_tile();
      const bool fetches = p.upcoming && tile < kStepsAtOnce && p.rows > kTileRows;
      const float* prefetch =
          fetches ? p.upcoming + tile * p.depth * kPanelWidth / kStepsAtOnce : p.b;
      with_constant<kTileRows>(p.rows - row, [&](auto rows) HWY_ATTR {
        multiply_tile<decltype(rows)::value, decltype(vectors)::value, kLayout, kPaired>(p, row,
                                                                                         prefetch);
      });
    }
  });
}

template <Layout kLayout = Layout::any>
void multiply_panel(const Product& p) {
  multiply_panel<kLayout, false>(p, [] {});
}

// to[column][row] = from[row][column], for four rows.
HWY_INLINE void transpose_four_rows(const float* const (&from)[4], std::int64_t columns, float* to,
                                    std::int64_t to_stride) {
  std::int64_t column = 0;
#if HWY_TARGET != HWY_SCALAR
  const hn::FixedTag<float, 4> quad;
  for (; column + 4 <= columns; column += 4) {
    const auto r0 = hn::LoadU(quad, from[0] + column);
    const auto r1 = hn::LoadU(quad, from[1] + column);
    const auto r2 = hn::LoadU(quad, from[2] + column);
    const auto r3 = hn::LoadU(quad, from[3] + column);
    const auto low02 = hn::InterleaveLower(quad, r0, r2);
    const auto low13 = hn::InterleaveLower(quad, r1, r3);
    const auto high02 = hn::InterleaveUpper(quad, r0, r2);
    const auto high13 = hn::InterleaveUpper(quad, r1, r3);
    float* out = to + column * to_stride;
    hn::StoreU(hn::InterleaveLower(quad, low02, low13), quad, out);
    hn::StoreU(hn::InterleaveUpper(quad, low02, low13), quad, out + to_stride);
    hn::StoreU(hn::InterleaveLower(quad, high02, high13), quad, out + 2 * to_stride);
    hn::StoreU(hn::InterleaveUpper(quad, high02, high13), quad, out + 3 * to_stride);
  }
#endif
  for (; column < columns; ++column) {
    for (int row = 0; row < 4; ++row) to[column * to_stride + row] = from[row][column];
  }
}

// Copies b [depth, at most one panel] to fp32 rows of kPanelWidth, zero up to a whole vector.
inline void pack_panel(const Block& b, float* panel) {
  if (const std::int64_t ragged = b.columns % kLanes; ragged > 0) {
    for (std::int64_t k = 0; k < b.rows; ++k) {
      hn::StoreU(splat(0), kFloats, panel + k * kPanelWidth + b.columns - ragged);
    }
  }
  if (b.column_stride == 1) {
    for (std::int64_t k = 0; k < b.rows; ++k) read_row(b, k, panel + k * kPanelWidth);
    return;
  }
  static thread_local Scratch scratch;
  float* spare = b.element == Element::f32 ? nullptr : scratch.take(4 * b.rows);
  const Block stored = b.transposed();
  const auto column_of = [&](std::int64_t column) HWY_ATTR {
    return input_row(stored, column, spare ? spare + column % 4 * b.rows : nullptr);
  };
  std::int64_t n = 0;
  for (; n + 4 <= b.columns; n += 4) {
    constexpr std::int64_t kLead = 8;
    fetch_block(stored.row_range(n + kLead, 4));
    transpose_four_rows({column_of(n), column_of(n + 1), column_of(n + 2), column_of(n + 3)},
                        b.rows, panel + n, kPanelWidth);
  }
  for (; n < b.columns; ++n) {
    const float* column = column_of(n);
    for (std::int64_t k = 0; k < b.rows; ++k) panel[k * kPanelWidth + n] = column[k];
  }
}

inline void pack_panels(const Block& b, float* panels) {
  // Memory is read in the order in which it lies, a few streams at a time.
  const std::int64_t rows_at_once = b.column_stride == 1 ? 8 : b.rows;
  for (std::int64_t k = 0; k < b.rows; k += rows_at_once) {
    const Block strip = b.row_range(k, std::min(rows_at_once, b.rows - k));
    for (std::int64_t n = 0; n < b.columns; n += kPanelWidth) {
      pack_panel(strip.column_range(n, std::min(kPanelWidth, b.columns - n)),
                 panels + n * b.rows + k * kPanelWidth);
    }
  }
}

}  // namespace onmt::ops::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
