#pragma once

#include "onmt/ops/cpu/simd/primitives.h"

// GEMMs in integers. Weights have a scale for each output and inputs one for each row, so that a
// sentence's result does not depend on its batch.
//
// A language model's activations have a few elements that are far larger than the rest, and would
// leave those no bits. So both operands can be rotated, by a Hadamard transform of each 64
// elements. That spreads the large ones out, and leaves the product as it is.
namespace onmt::ops::simd {

inline constexpr std::int64_t kInt8DepthMultiple = 16;
inline constexpr std::int64_t kRotatedAtOnce = 64;

// A product's depth k is padded to this, with weights of 0.
constexpr std::int64_t padded_depth(std::int64_t k, bool is_rotated) {
  const std::int64_t multiple = is_rotated ? kRotatedAtOnce : kInt8DepthMultiple;
  return (k + multiple - 1) / multiple * multiple;
}

// 4-bit weights come in blocks, each with a byte for its scale and one for its offset.
inline constexpr std::int64_t kInt4Block = 32;
constexpr std::int64_t int4_bytes(std::int64_t depth) { return depth / 2 + depth / kInt4Block * 2; }

struct IntegerWeight {
  std::int8_t* panels = nullptr;  // In 8 bits, [n / panel_width][k / 4][panel_width][4].
  float* scales = nullptr;        // [n], padded to whole panels.
  std::int32_t* sums = nullptr;   // Likewise; for 8 bits only.
  std::int64_t depth = 0;         // Padded.
  bool is_rotated = false;
};

struct Int8Rows {
  std::uint8_t* values = nullptr;      // [rows][depth], offset by 128 unless there are block_sums.
  float* scales = nullptr;             // [rows]
  std::int16_t* block_sums = nullptr;  // [rows][depth / kInt4Block]; for 4-bit weights only.
};

// `weight` is fp32 [n, k], with at most a panel's rows.
void pack_int8(const Block& weight, const IntegerWeight& packed);
void pack_int4(const Block& weight, const IntegerWeight& packed);

// out[row] = weight[ids[row]], in fp32.
void unpack_int8(const IntegerWeight& weight, const std::int64_t* ids, const Block& out);

void quantize_rows(const Block& a, bool is_rotated, const Int8Rows& rows);
void multiply_int8(const Int8Rows& a, const IntegerWeight& weight, const float* bias,
                   const Block& out);
void multiply_int4(const Int8Rows& a, const IntegerWeight& weight, const float* bias,
                   const Block& out);

// Gives multiply_int8's result sooner if `a` is mostly zeros and never negative, as after a ReLU.
// Otherwise it does nothing, and returns false.
bool multiply_int8_if_sparse(const Int8Rows& a, const IntegerWeight& weight, const float* bias,
                             const Block& out);

}  // namespace onmt::ops::simd
