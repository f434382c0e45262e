#include "onmt/ops/int8_rows.h"

#include <ATen/ATen.h>

#include "onmt/ops/kernels.h"

namespace onmt::ops {

Matrix make_int8_rows(at::IntArrayRef shape, at::Device device) {
  return {.values = at::zeros(shape, at::dtype(at::kChar).device(device)),
          .layout = Matrix::Layout::int8_rows,
          .outputs = shape[0],
          .scales = at::zeros({shape[0]}, at::dtype(at::kFloat).device(device))};
}

void store_int8_rows_(const Tensor& rows, const Matrix& matrix, std::int64_t first_row) {
  constexpr float kLargestCode = 127;
  const Tensor scales = at::maximum(rows.amax(1), -rows.amin(1))
                            .div_(kLargestCode)
                            .clamp_min_(std::numeric_limits<float>::min());
  matrix.scales.narrow(0, first_row, rows.size(0)).copy_(scales);
  matrix.values.narrow(0, first_row, rows.size(0)).copy_(rows.div_(scales.unsqueeze(1)).round_());
}

Tensor Kernels::widen(const Matrix& weight, at::ScalarType dtype) const {
  return weight.values.to(at::kFloat).mul_(weight.scales.unsqueeze(1)).to(dtype);
}

}  // namespace onmt::ops
