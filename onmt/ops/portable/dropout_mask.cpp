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
  Tensor rows = row_keys + bits(dropout.site);
  if (heads.defined()) rows = rows + heads * bits(dropout_hash::kHeadStride);
  const Tensor draws =
      logical_shift(hash_(hash_(rows) + columns * bits(dropout_hash::kColumnStride)), 8);
  return draws.ge(dropout_hash::threshold(dropout.rate)).to(at::kFloat).mul_(dropout.keep_scale());
}

}  // namespace onmt::ops::portable
