// Matrix products in fp32, blocked for the caches.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "onmt/ops/cpu/simd/gemm.cpp"
#include <hwy/foreach_target.h>

#include "onmt/ops/cpu/simd/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace onmt::ops::simd::HWY_NAMESPACE {

// A packed block of b stays in the second-level cache while every row of a passes it.
constexpr std::int64_t kDepthBlock = 256;
constexpr std::int64_t kColumnBlock = kPanelWidth * (kLanes >= 16 ? 8 : 16);
constexpr std::int64_t kRowBlock = 8 * kTileRows;

// Copies a block whose columns are contiguous into Layout::tiles.
void pack_tiles(const Block& a, float* tiles) {
  const Block stored = a.transposed();
  float spare[kRowBlock] = {};
  const bool is_whole = a.element == Element::f32 && a.rows % kTileRows == 0;
  for (std::int64_t k = 0; k < a.columns; ++k) {
    if (!is_whole) read_row(stored, k, spare);
    const float* column = is_whole ? static_cast<const float*>(stored.at(k)) : spare;
    for (std::int64_t row = 0; row < a.rows; row += kTileRows) {
      std::memcpy(tiles + row * a.columns + k * kTileRows, column + row, kTileRows * sizeof(float));
    }
  }
}

// Points the product at a block of `a`, copied if it is narrow or transposed.
Layout set_left(const Block& a, Product& product) {
  static thread_local Scratch scratch;
  product.rows = a.rows;
  product.depth = a.columns;
  if (a.element == Element::f32 && a.column_stride == 1) {
    product.a = static_cast<const float*>(a.data);
    product.a_row_stride = a.row_stride;
    return Layout::rows;
  }
  float* copy = scratch.take(kRowBlock * kDepthBlock);
  product.a = copy;
  if (a.column_stride == 1) {
    for (std::int64_t row = 0; row < a.rows; ++row) read_row(a, row, copy + row * a.columns);
    product.a_row_stride = a.columns;
    return Layout::rows;
  }
  pack_tiles(a, copy);
  return Layout::tiles;
}

// A bf16 matrix [n, depth] whose rows are contiguous, as words [n, depth / 2].
Block as_words(const Block& x) {
  return {x.data, Element::f32, x.rows, x.columns / 2, x.row_stride / 2};
}

// Whether x [n, depth] can be paired along its depth.
bool can_pair(const Block& x) {
  const bool is_aligned =
      x.row_stride % 2 == 0 && reinterpret_cast<std::uintptr_t>(x.data) % 4 == 0;
  return x.element == Element::bf16 && (x.column_stride != 1 || is_aligned);
}

// Pairs the rows of x [depth, n], into words [depth / 2] of `stride` that are zero up to a vector.
void pair_rows(const Block& x, float* words, std::int64_t stride) {
  const hn::Rebind<std::uint16_t, Floats> narrow;
  const hn::RebindToUnsigned<Floats> wide;
  for (std::int64_t k = 0; k < x.rows; k += 2, words += stride) {
    for_each_chunk(x.columns, [&](auto at) HWY_ATTR {
      const auto load = [&](std::int64_t row) HWY_ATTR {
        const auto* from = static_cast<const std::uint16_t*>(x.at(row)) + at.first;
        return hn::PromoteTo(
            wide, at.count == kLanes ? hn::LoadU(narrow, from) : hn::LoadN(narrow, from, at.count));
      };
      hn::StoreU(hn::BitCast(kFloats, hn::Or(load(k), hn::ShiftLeft<16>(load(k + 1)))), kFloats,
                 words + at.first);
    });
  }
}

Layout set_paired_left(const Block& a, Product& product) {
  if (a.column_stride == 1) return set_left(as_words(a), product);
  static thread_local Scratch scratch;
  float* words = scratch.take(kRowBlock * kDepthBlock);
  pair_rows(a.transposed(), words, kRowBlock);
  return set_left({words, Element::f32, a.rows, a.columns / 2, 1, kRowBlock}, product);
}

void pack_paired_panels(const Block& b, float* panels) {
  if (b.row_stride == 1)
    return HWY_NAMESPACE::pack_panels(as_words(b.transposed()).transposed(), panels);
  for (std::int64_t n = 0; n < b.columns; n += kPanelWidth) {
    pair_rows(b.column_range(n, std::min(kPanelWidth, b.columns - n)), panels + n * b.rows / 2,
              kPanelWidth);
  }
}

// Fetches a block that is needed next, in equal portions.
class Lookahead {
 public:
  Lookahead(const Block& block, std::int64_t portions)
      : rest_(block.column_stride == 1 ? block : block.transposed()),
        portion_(rest_.columns > 0 ? (rest_.rows + portions - 1) / portions : 0) {}

  void fetch_portion() {
    const std::int64_t rows = std::min(portion_, rest_.rows);
    fetch_block(rest_.row_range(0, rows));
    rest_ = rest_.row_range(rows, rest_.rows - rows);
  }

 private:
  Block rest_;
  std::int64_t portion_;
};

// out = start + a b, in blocks that fit the caches. `start` and `out` are fp32, and at most
// kColumnBlock wide. With kPaired, bf16 operands are multiplied two steps of the depth at a time.
template <bool kPaired>
void multiply_blocks(const Block& a, const Block& b, const Block& start, const Block& out) {
  static thread_local Scratch scratch;
  float* panels = scratch.take(kDepthBlock * kColumnBlock);
  constexpr std::int64_t kStep = kPaired ? 2 * kDepthBlock : kDepthBlock;
  const auto left_block = [&](std::int64_t m, std::int64_t k) {
    return columns_from(k, rows_from(m, a, kRowBlock), kStep);
  };
  const std::int64_t across = (out.columns + kPanelWidth - 1) / kPanelWidth;
  for (std::int64_t k = 0; k < a.columns; k += kStep) {
    const Block& so_far = k == 0 ? start : out;
    (kPaired ? pack_paired_panels : HWY_NAMESPACE::pack_panels)(rows_from(k, b, kStep), panels);
    Product product{.start_stride = so_far.row_stride, .out_stride = out.row_stride};
    for (std::int64_t m = 0; m < a.rows; m += kRowBlock) {
      const Layout layout = (kPaired ? set_paired_left : set_left)(left_block(m, k), product);
      const std::int64_t tiles = across * ((product.rows + kTileRows - 1) / kTileRows);
      const bool is_last = m + kRowBlock >= a.rows;
      Lookahead next_left(is_last ? left_block(0, k + kStep) : left_block(m + kRowBlock, k), tiles);
      Lookahead next_b_or_out(
          is_last ? rows_from(k + kStep, b, kStep) : rows_from(m + kRowBlock, out, kRowBlock),
          tiles);
      const auto look_ahead = [&]() HWY_ATTR {
        next_left.fetch_portion();
        next_b_or_out.fetch_portion();
      };
      for (std::int64_t n = 0; n < out.columns; n += kPanelWidth) {
        product.b = panels + n * product.depth;
        product.start = so_far ? static_cast<const float*>(so_far.at(m, n)) : nullptr;
        product.out = static_cast<float*>(out.at(m, n));
        product.columns = std::min(kPanelWidth, out.columns - n);
        if (layout == Layout::rows) {
          multiply_panel<Layout::rows, kPaired>(product, look_ahead);
        } else {
          multiply_panel<Layout::tiles, kPaired>(product, look_ahead);
        }
      }
    }
  }
}

void multiply_columns(const Block& a, const Block& b, const Block& start, const Block& out) {
  constexpr bool kHasPairs = HWY_NATIVE_DOT_BF16;
  const std::int64_t even = a.columns - a.columns % 2;
  if (!kHasPairs || even == 0 || !can_pair(a) || !can_pair(b.transposed())) {
    return multiply_blocks<false>(a, b, start, out);
  }
  multiply_blocks<kHasPairs>(a.column_range(0, even), b.row_range(0, even), start, out);
  if (even < a.columns)
    multiply_blocks<false>(a.column_range(even, 1), b.row_range(even, 1), out, out);
}

// A 16-bit output is summed in fp32, some rows at a time, and rounded once.
void multiply_columns_narrow(const Block& a, const Block& b, const Block& start, const Block& out) {
  constexpr std::int64_t kRowsAtOnce = 16 * kRowBlock;
  static thread_local Scratch scratch;
  for (std::int64_t m = 0; m < a.rows; m += kRowsAtOnce) {
    const std::int64_t rows = std::min(kRowsAtOnce, a.rows - m);
    const Block sums{scratch.take(kRowsAtOnce * kColumnBlock), Element::f32, rows, out.columns,
                     out.columns};
    const auto sum_row = [&](std::int64_t row) { return static_cast<float*>(sums.at(row)); };
    for (std::int64_t row = 0; start && row < rows; ++row) read_row(start, m + row, sum_row(row));
    multiply_columns(a.row_range(m, rows), b, start ? sums : Block{}, sums);
    for (std::int64_t row = 0; row < rows; ++row) write_row(sum_row(row), out, m + row);
  }
}

void multiply(const Block& a, const Block& b, const Block& start, const Block& out) {
  const auto columns_of = out.element == Element::f32 ? multiply_columns : multiply_columns_narrow;
  for (std::int64_t n = 0; n < out.columns; n += kColumnBlock) {
    const std::int64_t count = std::min(kColumnBlock, out.columns - n);
    columns_of(a, b.column_range(n, count), start.column_range(n, count),
               out.column_range(n, count));
  }
}

void multiply_packed(const Block& a, const float* panels, const float* bias, const Block& out) {
  // Rows of `a` stay in the cache while the weights stream past them once.
  constexpr std::int64_t kRowsAtOnce = 32 * kTileRows;
  constexpr std::int64_t kDepthAtOnce = 2 * kDepthBlock;
  for (std::int64_t m = 0; m < a.rows; m += kRowsAtOnce) {
    for (std::int64_t k = 0; k < a.columns; k += kDepthAtOnce) {
      Product product{.start_stride = k == 0 ? 0 : out.row_stride, .out_stride = out.row_stride};
      product.a = static_cast<const float*>(a.at(m, k));
      product.a_row_stride = a.row_stride;
      product.rows = std::min(kRowsAtOnce, a.rows - m);
      product.depth = std::min(kDepthAtOnce, a.columns - k);
      for (std::int64_t n = 0; n < out.columns; n += kPanelWidth) {
        product.b = panels + n * a.columns + k * kPanelWidth;
        product.upcoming = product.b + kPanelWidth * a.columns;
        product.out = static_cast<float*>(out.at(m, n));
        product.start = k > 0 ? product.out : bias ? bias + n : nullptr;
        product.columns = std::min(kPanelWidth, out.columns - n);
        multiply_panel<Layout::rows>(product);
      }
    }
  }
}

std::int64_t panel_width() { return kPanelWidth; }

}  // namespace onmt::ops::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace onmt::ops::simd {

HWY_EXPORT(panel_width);
std::int64_t panel_width() { return HWY_DYNAMIC_DISPATCH(panel_width)(); }

HWY_EXPORT(multiply);
void multiply(const Block& a, const Block& b, const Block& start, const Block& out) {
  HWY_DYNAMIC_DISPATCH(multiply)(a, b, start, out);
}

HWY_EXPORT(pack_panels);
void pack_panels(const Block& b, float* panels) { HWY_DYNAMIC_DISPATCH(pack_panels)(b, panels); }

HWY_EXPORT(multiply_packed);
void multiply_packed(const Block& a, const float* panels, const float* bias, const Block& out) {
  HWY_DYNAMIC_DISPATCH(multiply_packed)(a, panels, bias, out);
}

}  // namespace onmt::ops::simd
#endif
