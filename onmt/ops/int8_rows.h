#pragma once

#include "onmt/ops/types.h"

// Matrices that are held in 8 bits, with a scale for each row.
namespace onmt::ops {

// Of this shape, [outputs, inputs], and all 0.
Matrix make_int8_rows(at::IntArrayRef shape, at::Device device);

// Sets the rows from `first_row` on. It overwrites `rows`, which are fp32 and on any device.
void store_int8_rows_(const Tensor& rows, const Matrix& matrix, std::int64_t first_row);

}  // namespace onmt::ops
