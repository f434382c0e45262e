#include "onmt/ops/cpu/simd/sparse.h"

#include <array>
#include <vector>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "onmt/ops/cpu/simd/sparse.cpp"
#include <hwy/foreach_target.h>

#include "onmt/ops/cpu/simd/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace onmt::ops::simd::HWY_NAMESPACE {

constexpr std::int64_t kRowsAtOnce = 384;
constexpr std::int64_t kColumnsAtOnce = 512;

// The panels of b that lie side by side in a strip, each [depth][kPanelWidth].
using Strip = std::array<const float*, kStripPanels>;

bool is_sparse(const Block& a) {
  constexpr int kSamples = 64;
  // Wider vectors leave a strip fewer rows, and so less work to share a row's fixed cost.
  constexpr int kMostNonzeros = kLanes >= 16 ? 20 : 36;
  if (a.element != Element::f32 || a.rows == 0 || a.columns < kSamples) return false;
  int nonzeros = 0;
  for (std::int64_t n = 0; n < kSamples && nonzeros <= kMostNonzeros; ++n) {
    // Steps that are large primes do not fall in with a pattern of rows, such as a beam's.
    if (*static_cast<const float*>(a.at(n * 7919 % a.rows, n * 4441 % a.columns)) != 0) ++nonzeros;
  }
  return nonzeros <= kMostNonzeros;
}

// Copies fp32 values into rows that are contiguous.
void copy_to_rows(const Block& from, float* to, std::int64_t stride) {
  if (from.column_stride == 1) {
    for (std::int64_t row = 0; row < from.rows; ++row) read_row(from, row, to + row * stride);
    return;
  }
  const auto column = [&](std::int64_t n) { return static_cast<const float*>(from.at(0, n)); };
  std::int64_t n = 0;
  for (; n + 4 <= from.columns; n += 4) {
    transpose_four_rows({column(n), column(n + 1), column(n + 2), column(n + 3)}, from.rows, to + n,
                        stride);
  }
  for (; n < from.columns; ++n) {
    for (std::int64_t row = 0; row < from.rows; ++row) to[row * stride + n] = column(n)[row];
  }
}

// A block of a, as compressed sparse rows.
class Nonzeros {
 public:
  void list(const Block& a) {
    static thread_local Scratch scratch;
    starts_.assign(1, 0);
    // Transposed, a cache line holds a column of this many rows.
    for (std::int64_t first = 0; first < a.rows; first += kLineFloats) {
      Block rows = rows_from(first, a, kLineFloats);
      const Block upcoming = rows_from(first + kLineFloats, a, kLineFloats);
      fetch_block(a.column_stride == 1 ? upcoming : upcoming.transposed());
      if (a.column_stride != 1) {
        float* copy = scratch.take(kLineFloats * a.columns);
        copy_to_rows(rows, copy, a.columns);
        rows = {copy, Element::f32, rows.rows, a.columns, a.columns};
      }
      values_.resize(std::max(values_.size(), starts_.back() + rows.rows * a.columns + kLanes));
      offsets_.resize(values_.size());
      for (std::int64_t row = 0; row < rows.rows; ++row)
        append(static_cast<const float*>(rows.at(row)), a.columns);
    }
  }

  // sums [rows][kStripWidth] += the block times the strip.
  void multiply(Strip strip, float* sums) const {
    const float* values = values_.data();
    const std::int32_t* offsets = offsets_.data();
    std::size_t n = 0;
    for (const std::size_t end : std::span(starts_).subspan(1)) {
      Vector own[kStripVectors];
      HWY_UNROLL(8)
      for (int v = 0; v < kStripVectors; ++v) own[v] = hn::Load(kFloats, sums + v * kLanes);
      HWY_UNROLL(1)
      for (; n < end; ++n) {
        HWY_UNROLL(8)
        for (int v = 0; v < kStripVectors; ++v) {
          const float* across = strip[v / kTileVectors] + offsets[n] + v % kTileVectors * kLanes;
          own[v] = hn::MulAdd(splat(values[n]), hn::LoadU(kFloats, across), own[v]);
        }
      }
      HWY_UNROLL(8)
      for (int v = 0; v < kStripVectors; ++v) hn::Store(own[v], kFloats, sums + v * kLanes);
      sums += kStripWidth;
    }
  }

 private:
  // A NaN is kept.
  HWY_INLINE void append(const float* row, std::int64_t size) {
    const hn::RebindToSigned<Floats> integers;
    float* values = values_.data();
    std::int32_t* offsets = offsets_.data();
    std::size_t count = starts_.back();
    auto own_offsets = hn::Mul(hn::Iota(integers, 0), hn::Set(integers, kPanelWidth));
    for_each_chunk(size, [&](auto at) HWY_ATTR {
      const Vector x = at.load(row);
      const auto is_kept = hn::Not(hn::Eq(x, splat(0)));
      hn::CompressStore(x, is_kept, kFloats, values + count);
      count += hn::CompressStore(own_offsets, hn::RebindMask(integers, is_kept), integers,
                                 offsets + count);
      own_offsets = hn::Add(own_offsets, hn::Set(integers, kLanes * kPanelWidth));
    });
    starts_.push_back(count);
  }

  std::vector<float> values_;
  std::vector<std::int32_t> offsets_;  // Of each one's row in a panel.
  std::vector<std::size_t> starts_;    // [rows + 1]
};

// The two forms of b. Each gives the first of a strip's panels, from row k and column n on, and how
// far apart they lie.
struct PlainOperand {
  // Each nonzero loads a whole row of the strip, so that must stay in the first-level cache.
  static constexpr std::int64_t kDepth = (16 << 10) / (kStripWidth * sizeof(float));
  Block all;

  std::pair<const float*, std::int64_t> panels(std::int64_t k, std::int64_t n) const {
    static thread_local Scratch scratch;
    float* copy = scratch.take(kDepth * kStripWidth);
    const Block block = columns_from(n, rows_from(k, all, kDepth), kStripWidth);
    HWY_NAMESPACE::pack_panels(block, copy);
    return {copy, block.rows * kPanelWidth};
  }
};

struct PackedOperand {
  // A trained model has few nonzeros, so a row's fixed cost counts for more than the cache.
  static constexpr std::int64_t kDepth = 512;
  const float* all;
  std::int64_t depth;

  std::pair<const float*, std::int64_t> panels(std::int64_t k, std::int64_t n) const {
    return {all + n * depth + k * kPanelWidth, depth * kPanelWidth};
  }
};

// For at most kRowsAtOnce rows, and kColumnsAtOnce columns from b's column `first` on.
template <class Operand>
void multiply_block(const Block& a, const Operand& b, std::int64_t first, const Block& start,
                    const Block& out) {
  static thread_local Scratch scratch;
  static thread_local Nonzeros nonzeros;
  const std::int64_t width = round_up(out.columns, kStripWidth);
  float* sums = scratch.take(a.rows * width);  // [strips][rows][kStripWidth]
  if (!start || width > out.columns) std::fill_n(sums, a.rows * width, 0);
  for (std::int64_t n = 0; start && n < width; n += kStripWidth)
    copy_to_rows(columns_from(n, start, kStripWidth), sums + n * a.rows, kStripWidth);

  for (std::int64_t k = 0; k < a.columns; k += Operand::kDepth) {
    nonzeros.list(columns_from(k, a, Operand::kDepth));
    for (std::int64_t n = 0; n < width; n += kStripWidth) {
      const auto [panels, stride] = b.panels(k, first + n);
      Strip strip;  // Past b's end, it repeats a panel, whose sums are not used.
      for (int index = 0; index < kStripPanels; ++index)
        strip[index] = panels + (n + index * kPanelWidth < out.columns ? index * stride : 0);
      nonzeros.multiply(strip, sums + n * a.rows);
    }
  }

  for (std::int64_t n = 0; n < width; n += kStripWidth) {
    const Block own{sums + n * a.rows, Element::f32, a.rows, std::min(kStripWidth, out.columns - n),
                    kStripWidth};
    copy_to_rows(out.column_stride == 1 ? own : own.transposed(), static_cast<float*>(out.at(0, n)),
                 out.column_stride == 1 ? out.row_stride : out.column_stride);
  }
}

template <class Operand>
void multiply_in_blocks(const Block& a, const Operand& b, const Block& start, const Block& out) {
  // Blocks of nearly equal height, since each of them copies all of b.
  const std::int64_t step = round_up(a.rows / (a.rows / kRowsAtOnce + 1) + 1, kLineFloats);
  for (std::int64_t m = 0; m < a.rows; m += step) {
    const std::int64_t rows = std::min(step, a.rows - m);
    for (std::int64_t n = 0; n < out.columns; n += kColumnsAtOnce) {
      const std::int64_t columns = std::min(kColumnsAtOnce, out.columns - n);
      multiply_block(a.row_range(m, rows), b, n, start.row_range(m, rows).column_range(n, columns),
                     out.row_range(m, rows).column_range(n, columns));
    }
  }
}

void multiply_sparse(const Block& a, const Block& b, const Block& start, const Block& out) {
  multiply_in_blocks(a, PlainOperand{b}, start, out);
}

void multiply_sparse_packed(const Block& a, const float* panels, const float* bias,
                            const Block& out) {
  multiply_in_blocks(a, PackedOperand{panels, a.columns},
                     {const_cast<float*>(bias), Element::f32, 1, out.columns}, out);
}

}  // namespace onmt::ops::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace onmt::ops::simd {

HWY_EXPORT(is_sparse);
bool is_sparse(const Block& a) { return HWY_DYNAMIC_DISPATCH(is_sparse)(a); }

HWY_EXPORT(multiply_sparse);
void multiply_sparse(const Block& a, const Block& b, const Block& start, const Block& out) {
  HWY_DYNAMIC_DISPATCH(multiply_sparse)(a, b, start, out);
}

HWY_EXPORT(multiply_sparse_packed);
void multiply_sparse_packed(const Block& a, const float* panels, const float* bias,
                            const Block& out) {
  HWY_DYNAMIC_DISPATCH(multiply_sparse_packed)(a, panels, bias, out);
}

}  // namespace onmt::ops::simd
#endif
