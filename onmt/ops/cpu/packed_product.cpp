#include "onmt/ops/cpu/packed_product.h"

#include <ATen/ATen.h>

#include "onmt/ops/cpu/cpu_kernels.h"
#include "onmt/ops/cpu/simd/sparse.h"

namespace onmt::ops {
namespace cpu {

simd::IntegerWeight integer_weight(const Matrix& weight, std::int64_t first) {
  return {weight.values.data_ptr<std::int8_t>() + first * weight.values.size(1),
          weight.scales.data_ptr<float>() + first,
          weight.sums.defined() ? weight.sums.data_ptr<std::int32_t>() + first : nullptr,
          simd::padded_depth(weight.inputs, weight.is_rotated), weight.is_rotated};
}

simd::Int8Rows PackedProduct::int8_rows(std::int64_t first) const {
  return {bytes.data_ptr<std::uint8_t>() + first * bytes.size(1), scales.data_ptr<float>() + first,
          block_sums.defined() ? block_sums.data_ptr<std::int16_t>() + first * block_sums.size(1)
                               : nullptr};
}

void PackedProduct::compute(std::int64_t row, std::int64_t column, const simd::Block& out) const {
  const std::int64_t depth = weight.values.size(1);
  const float* offsets = bias.defined() ? bias.data_ptr<float>() + column : nullptr;
  if (block_sums.defined()) {
    simd::multiply_int4(int8_rows(row), integer_weight(weight, column), offsets, out);
  } else if (bytes.defined()) {
    const simd::Int8Rows rows = int8_rows(row);
    const simd::IntegerWeight panels = integer_weight(weight, column);
    if (!simd::multiply_int8_if_sparse(rows, panels, offsets, out))
      simd::multiply_int8(rows, panels, offsets, out);
  } else {
    const simd::Block rows = block(x).row_range(row, out.rows);
    (simd::is_sparse(rows) ? simd::multiply_sparse_packed : simd::multiply_packed)(
        rows, weight.values.data_ptr<float>() + column * depth, offsets, out);
  }
}

}  // namespace cpu

cpu::PackedProduct CpuKernels::prepare_product(const Tensor& x, const Matrix& weight,
                                               const Tensor& bias) const {
  TORCH_INTERNAL_ASSERT(x.scalar_type() == at::kFloat && x.stride(1) == 1);
  cpu::PackedProduct product{x, weight, bias};
  if (weight.layout == Matrix::Layout::panels) return product;
  const std::int64_t depth = simd::padded_depth(weight.inputs, weight.is_rotated);
  product.bytes = allocate({x.size(0), depth}, at::kByte);
  if (weight.layout == Matrix::Layout::int4_panels)
    product.block_sums = allocate({x.size(0), depth / simd::kInt4Block}, at::kShort);
  product.scales = allocate({x.size(0)}, at::kFloat);
  share(x.size(0), x.size(1), [&](std::int64_t first, std::int64_t count) {
    simd::quantize_rows(cpu::block(x).row_range(first, count), weight.is_rotated,
                        product.int8_rows(first));
  });
  return product;
}

}  // namespace onmt::ops
