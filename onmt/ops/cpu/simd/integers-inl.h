// What the 8-bit and 4-bit products share, included once for each instruction set.
#include "onmt/ops/cpu/simd/quantized.h"

#if defined(ONMT_SIMD_INTEGERS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef ONMT_SIMD_INTEGERS_INL_H
#undef ONMT_SIMD_INTEGERS_INL_H
#else
#define ONMT_SIMD_INTEGERS_INL_H
#endif

#include "onmt/ops/cpu/simd/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace onmt::ops::simd::HWY_NAMESPACE {

using Integers = hn::RebindToSigned<Floats>;
inline constexpr Integers kIntegers;

// The instructions multiply unsigned bytes by signed ones, four neighbours at a time.
inline constexpr std::int64_t kQuad = 4;
inline constexpr int kInputOffset = 128;  // The inputs are the unsigned operand.

// Before VNNI, x86 multiplies bytes only in pairs, into 16 bits, and widening such a sum costs as
// much again. So the pairs of several quads are added in 16 bits first.
inline constexpr bool kAddsPairs = HWY_ARCH_X86 && HWY_TARGET > HWY_AVX3_DL;

// The four bytes at this address, in every lane.
HWY_INLINE hn::Vec<Integers> splat_quad(const void* bytes) {
  std::int32_t quad = 0;
  std::memcpy(&quad, bytes, kQuad);
  return hn::Set(kIntegers, quad);
}

// The Hadamard transform of each kRotatedAtOnce elements. Done twice, it multiplies by that number.
HWY_INLINE void hadamard(float* row, std::int64_t size) {
  constexpr int kVectors = kRotatedAtOnce / kLanes;
  const auto lane = hn::Iota(kIntegers, 0);
  for (float* part = row; part < row + size; part += kRotatedAtOnce) {
    Vector x[kVectors];
    for (int v = 0; v < kVectors; ++v) {
      x[v] = hn::LoadU(kFloats, part + v * kLanes);
      HWY_UNROLL(4)
      for (int apart = 1; apart < kLanes; apart *= 2) {
        const auto bit = hn::Set(kIntegers, apart);
        const Vector sign =
            hn::IfThenElse(hn::RebindMask(kFloats, hn::TestBit(lane, bit)), splat(-1), splat(1));
        x[v] =
            hn::MulAdd(x[v], sign,
                       hn::TableLookupLanes(x[v], hn::IndicesFromVec(kFloats, hn::Xor(lane, bit))));
      }
    }
    HWY_UNROLL(4)
    for (int apart = 1; apart < kVectors; apart *= 2) {
      for (int v = 0; v < kVectors; ++v) {
        if ((v & apart) != 0) continue;
        const Vector difference = hn::Sub(x[v], x[v + apart]);
        x[v] = hn::Add(x[v], x[v + apart]);
        x[v + apart] = difference;
      }
    }
    for (int v = 0; v < kVectors; ++v) hn::StoreU(x[v], kFloats, part + v * kLanes);
  }
}

// A panel's weights, padded and perhaps rotated, as [depth][kPanelWidth]. A lane is then an output.
inline const float* by_depth(const Block& weight, const IntegerWeight& packed) {
  static thread_local Scratch scratch;
  const std::int64_t size = kPanelWidth * packed.depth;
  float* rows = scratch.take(2 * size);
  std::fill(rows, rows + size, 0);
  for (std::int64_t n = 0; n < weight.rows; ++n) read_row(weight, n, rows + n * packed.depth);
  if (packed.is_rotated) {
    hadamard(rows, size);
    scale_row(rows, size, 1.0F / kRotatedAtOnce);
  }
  pack_panel({rows, Element::f32, packed.depth, kPanelWidth, 1, packed.depth}, rows + size);
  return rows + size;
}

// Keeps the compiler from gathering products before it adds them, for which registers are too few.
template <class Value>
HWY_INLINE void settle(Value& value) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_SSE2
  asm volatile("" : "+v"(value.raw));
#endif
}

// out = sums * both scales + bias. All start at the tile's first row and column.
template <int kRows>
HWY_INLINE void store_tile(const hn::Vec<Integers> (&sums)[kRows][kTileVectors],
                           const float* row_scales, const float* column_scales, const float* bias,
                           const Block& out) {
  auto* const first_row = static_cast<float*>(out.data);
  const std::int64_t stride = out.row_stride;
  const auto finish = [&](int v, auto at) HWY_ATTR __attribute__((always_inline)) {
    const Vector scales = at.load(column_scales);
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

}  // namespace onmt::ops::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
