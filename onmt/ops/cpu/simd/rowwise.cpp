// Norms, dropout and sums: one pass over each row while it is in the first-level cache.
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "onmt/ops/cpu/simd/rowwise.cpp"
#include <hwy/foreach_target.h>

#include "onmt/ops/cpu/simd/rows-inl.h"

HWY_BEFORE_NAMESPACE();
namespace onmt::ops::simd::HWY_NAMESPACE {

// Rows into which 16-bit operands are widened.
class SpareRows {
 public:
  explicit SpareRows(std::int64_t width) : width_(width) {
    static thread_local Scratch scratch;
    rows_ = scratch.take(kCount * width);
  }
  float* operator[](int index) const { return rows_ + index * width_; }

 private:
  static constexpr int kCount = 5;
  std::int64_t width_;
  float* rows_;
};

void normalize(const Block& x, const NormRows& norm, float epsilon, const Block& out) {
  const std::int64_t width = x.columns;
  const SpareRows spare(width);
  const float* gain = input_row(norm.gain, 0, spare[0]);
  const float* bias = input_row(norm.bias, 0, spare[1]);
  for (std::int64_t row = 0; row < x.rows; ++row) {
    const float* values = input_row(x, row, spare[2]);
    Vector sum = splat(0);
    if (bias) for_each_chunk(width, [&](auto at) HWY_ATTR { sum = hn::Add(sum, at.load(values)); });
    const float mean = norm.mean[row] = total(sum) / static_cast<float>(width);

    Vector squares = splat(0);
    for_each_chunk(width, [&](auto at) HWY_ATTR {
      const Vector centred = hn::Sub(at.load(values, mean), splat(mean));
      squares = hn::MulAdd(centred, centred, squares);
    });
    const float inverse_std = norm.inverse_std[row] =
        1 / std::sqrt(total(squares) / static_cast<float>(width) + epsilon);

    float* result = output_row(out, row, spare[3]);
    for_each_chunk(width, [&](auto at) HWY_ATTR {
      const Vector unit = hn::Mul(hn::Sub(at.load(values), splat(mean)), splat(inverse_std));
      at.store(hn::MulAdd(unit, at.load(gain), bias ? at.load(bias) : splat(0)), result);
    });
    write_row(result, out, row);
  }
}

void normalize_backward(const Block& gradient, const Block& x, const NormRows& norm,
                        const Block& residual, const Block& out, float* sums) {
  const std::int64_t width = x.columns;
  const SpareRows spare(width);
  const float* gain = input_row(norm.gain, 0, spare[0]);
  for (std::int64_t row = 0; row < x.rows; ++row) {
    const float* values = input_row(x, row, spare[1]);
    const float* grad_output = input_row(gradient, row, spare[2]);
    const float* extra = input_row(residual, row, spare[3]);
    const Vector mean = splat(norm.mean[row]);
    const Vector inverse_std = splat(norm.inverse_std[row]);

    Vector sum = splat(0);
    Vector along = splat(0);
    for_each_chunk(width, [&](auto at) HWY_ATTR {
      const Vector unit = hn::Mul(hn::Sub(at.load(values), mean), inverse_std);
      const Vector incoming = at.load(grad_output);
      at.store(hn::MulAdd(incoming, unit, at.load(sums)), sums);
      at.store(hn::Add(incoming, at.load(sums + width)), sums + width);
      const Vector grad_unit = hn::Mul(incoming, at.load(gain));
      sum = hn::Add(sum, grad_unit);
      along = hn::MulAdd(grad_unit, unit, along);
    });
    const Vector shift = splat(norm.bias ? total(sum) / static_cast<float>(width) : 0);
    const Vector slope = splat(total(along) / static_cast<float>(width));

    float* result = output_row(out, row, spare[4]);
    for_each_chunk(width, [&](auto at) HWY_ATTR {
      const Vector unit = hn::Mul(hn::Sub(at.load(values), mean), inverse_std);
      const Vector centred = hn::MulSub(at.load(grad_output), at.load(gain), shift);
      at.store(hn::MulAdd(hn::NegMulAdd(unit, slope, centred), inverse_std,
                          extra ? at.load(extra) : splat(0)),
               result);
    });
    write_row(result, out, row);
  }
}

void dropout(const Block& x, const Mask& mask, bool relu, const Block& residual, const Block& out) {
  const SpareRows spare(x.columns);
  for (std::int64_t row = 0; row < x.rows; ++row) {
    const float* values = input_row(x, row, spare[0]);
    const float* extra = input_row(residual, row, spare[1]);
    float* result = output_row(out, row, spare[2]);
    const auto apply = [&](const auto& factors) HWY_ATTR {
      for_each_chunk(x.columns, [&](auto at) HWY_ATTR {
        fetch(values + kStreamLead + at.first);
        if (extra) fetch(extra + kStreamLead + at.first);
        Vector value = at.load(values);
        // Not Max, which would turn a NaN into 0 and hide it from the finiteness check.
        if (relu) value = hn::IfThenZeroElse(hn::Lt(value, splat(0)), value);
        at.store(hn::MulAdd(value, factors(at.first), extra ? at.load(extra) : splat(0)), result);
      });
    };
    if (mask.rate > 0) {
      const RowMask row_mask(mask, row);
      apply([&](std::int64_t column) HWY_ATTR { return row_mask.factors(column); });
    } else {
      apply([](std::int64_t /*column*/) HWY_ATTR { return splat(1); });
    }
    write_row(result, out, row);
  }
}

void relu_backward(const Block& gradient, const Block& output, float scale) {
  const SpareRows spare(gradient.columns);
  for (std::int64_t row = 0; row < gradient.rows; ++row) {
    float* values = input_row(gradient, row, spare[0]);
    const float* gate = input_row(output, row, spare[1]);
    for_each_chunk(gradient.columns, [&](auto at) HWY_ATTR {
      const auto open = hn::Gt(at.load(gate), splat(0));
      at.store(hn::IfThenElseZero(open, hn::Mul(at.load(values), splat(scale))), values);
    });
    write_row(values, gradient, row);
  }
}

void add_rows(const Block& x, const std::int64_t* ids, float scale, const Block& sum) {
  const SpareRows spare(x.columns);
  for (std::int64_t row = 0; row < x.rows; ++row) {
    const float* values = input_row(x, row, spare[0]);
    auto* into = static_cast<float*>(sum.at(ids ? ids[row] : 0));
    for_each_chunk(x.columns, [&](auto at) HWY_ATTR {
      fetch(values + kStreamLead + at.first);
      at.store(hn::MulAdd(at.load(values), splat(scale), at.load(into)), into);
    });
  }
}

}  // namespace onmt::ops::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace onmt::ops::simd {

HWY_EXPORT(normalize);
void normalize(const Block& x, const NormRows& norm, float epsilon, const Block& out) {
  HWY_DYNAMIC_DISPATCH(normalize)(x, norm, epsilon, out);
}

HWY_EXPORT(normalize_backward);
void normalize_backward(const Block& gradient, const Block& x, const NormRows& norm,
                        const Block& residual, const Block& out, float* sums) {
  HWY_DYNAMIC_DISPATCH(normalize_backward)(gradient, x, norm, residual, out, sums);
}

HWY_EXPORT(dropout);
void dropout(const Block& x, const Mask& mask, bool relu, const Block& residual, const Block& out) {
  HWY_DYNAMIC_DISPATCH(dropout)(x, mask, relu, residual, out);
}

HWY_EXPORT(relu_backward);
void relu_backward(const Block& gradient, const Block& output, float scale) {
  HWY_DYNAMIC_DISPATCH(relu_backward)(gradient, output, scale);
}

HWY_EXPORT(add_rows);
void add_rows(const Block& x, const std::int64_t* ids, float scale, const Block& sum) {
  HWY_DYNAMIC_DISPATCH(add_rows)(x, ids, scale, sum);
}

}  // namespace onmt::ops::simd
#endif
