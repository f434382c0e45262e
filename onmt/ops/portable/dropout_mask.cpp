#include "onmt/ops/portable/dropout_mask.h"

#include <ATen/ATen.h>

#include "onmt/ops/dropout_hash.h"

namespace onmt::ops::portable {
namespace {

// ATen has no unsigned arithmetic, but int32 wraps to the same bits.
std::int32_t bits(std::uint32_t value) { return static_cast<std::int32_t>(value); }

Tensor logical_shift(const Tensor& x, int count) {
  return at::bitwise_right_shift(x, count).bitwise_and_(bits(~0U >> count));
}

Tensor hash_(const Tensor& x) {
  x.bitwise_xor_(logical_shift(x, 16)).mul_(bits(dropout_hash::kFirstFactor));
  x.bitwise_xor_(logical_shift(x, 15)).mul_(bits(dropout_hash::kSecondFactor));
  return x.bitwise_xor_(logical_shift(x, 16));
}

}  // namespace

Tensor dropout_factors(const Dropout& dropout, const Tensor& row_keys, const Tensor& heads,
                       const Tensor& columns) {
  Tensor rows = row_keys + bits(dropout.dropout_id);
  if (heads.defined()) rows = rows + heads * bits(dropout_hash::kHeadStride);
  const Tensor draws =
      logical_shift(hash_(hash_(rows) + columns * bits(dropout_hash::kColumnStride)), 8);
  return draws.ge(dropout_hash::threshold(dropout.rate)).to(at::kFloat).mul_(dropout.keep_scale());
}

RoundingBits rounding_halves(std::uint32_t key, std::int64_t first, std::int64_t count,
                             at::Device device) {
  using dropout_hash::kColumnStride;
  const Tensor draws =
      hash_(at::arange(count, at::dtype(at::kInt).device(device))
                .mul_(bits(kColumnStride))
                .add_(bits(key + static_cast<std::uint32_t>(first) * kColumnStride)));
  return {draws.bitwise_and(0xffff), logical_shift(draws, 16)};
}

}  // namespace onmt::ops::portable
