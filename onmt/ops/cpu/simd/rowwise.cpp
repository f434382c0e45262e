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

void copy_rows(const Block& x, const std::int64_t* ids, const Block& table) {
  const SpareRows spare(x.columns);
  for (std::int64_t row = 0; row < x.rows; ++row) {
    if (row + 1 < x.rows) fetch_block(table.row_range(ids[row + 1], 1));
    write_row(input_row(x, row, spare[0]), table, ids[row]);
  }
}

// Both activations are x * sigmoid(linear * x + cubic * x^3).
struct Gate {
  explicit Gate(bool is_silu)
      : linear(is_silu ? 1 : 1.5957691216F), cubic(is_silu ? 0 : 0.044715F * linear) {}

  HWY_INLINE Vector opening(Vector x) const {
    return sigmoid(hn::Mul(x, hn::MulAdd(hn::Mul(x, x), splat(cubic), splat(linear))));
  }

  float linear;
  float cubic;
};

void gate(const Block& x, bool is_silu, const Block& out) {
  const SpareRows spare(x.columns);
  const Gate form(is_silu);
  for (std::int64_t row = 0; row < x.rows; ++row) {
    const float* values = input_row(x, row, spare[0]);
    float* result = output_row(out, row, spare[1]);
    for_each_chunk(out.columns, [&](auto at) HWY_ATTR {
      const Vector value = at.load(values);
      at.store(hn::Mul(hn::Mul(value, form.opening(value)), at.load(values + out.columns)), result);
    });
    write_row(result, out, row);
  }
}

void gate_backward(const Block& gradient, const Block& x, bool is_silu, const Block& out) {
  const SpareRows spare(x.columns);
  const Gate form(is_silu);
  const std::int64_t half = gradient.columns;
  for (std::int64_t row = 0; row < x.rows; ++row) {
    const float* values = input_row(x, row, spare[0]);
    const float* incoming = input_row(gradient, row, spare[1]);
    float* result = output_row(out, row, spare[2]);
    for_each_chunk(half, [&](auto at) HWY_ATTR {
      const Vector value = at.load(values);
      const Vector open = form.opening(value);
      const Vector activated = hn::Mul(value, open);
      const Vector steepness =
          hn::MulAdd(hn::Mul(value, value), splat(3 * form.cubic), splat(form.linear));
      const Vector slope = hn::MulAdd(hn::NegMulAdd(activated, open, activated), steepness, open);
      at.store(hn::Mul(hn::Mul(at.load(incoming), at.load(values + half)), slope), result);
      at.store(hn::Mul(at.load(incoming), activated), result + half);
    });
    write_row(result, out, row);
  }
}

void rotate(const Block& x, std::int64_t head_width, const Block& cosines, const Block& sines,
            float sign) {
  const SpareRows spare(x.columns);
  const std::int64_t pairs = cosines.columns;
  for (std::int64_t row = 0; row < x.rows; ++row) {
    float* values = input_row(x, row, spare[0]);
    for_each_chunk(pairs, [&](auto at) HWY_ATTR {
      const Vector cosine = at.load(static_cast<const float*>(cosines.at(row)));
      const Vector sine = hn::Mul(at.load(static_cast<const float*>(sines.at(row))), splat(sign));
      for (float* head = values; head < values + x.columns; head += head_width) {
        const Vector real = at.load(head);
        const Vector imaginary = at.load(head + pairs);
        at.store(hn::NegMulAdd(imaginary, sine, hn::Mul(real, cosine)), head);
        at.store(hn::MulAdd(real, sine, hn::Mul(imaginary, cosine)), head + pairs);
      }
    });
    write_row(values, x, row);
  }
}

void relu_backward(const Block& gradient, const Block& output, float scale) {
  const SpareRows spare(gradient.columns);
  for (std::int64_t row = 0; row < gradient.rows; ++row) {
    float* values = input_row(gradient, row, spare[0]);
    const float* kept = input_row(output, row, spare[1]);
    for_each_chunk(gradient.columns, [&](auto at) HWY_ATTR {
      const auto open = hn::Gt(at.load(kept), splat(0));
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

HWY_EXPORT(copy_rows);
void copy_rows(const Block& x, const std::int64_t* ids, const Block& table) {
  HWY_DYNAMIC_DISPATCH(copy_rows)(x, ids, table);
}

HWY_EXPORT(dropout);
void dropout(const Block& x, const Mask& mask, bool relu, const Block& residual, const Block& out) {
  HWY_DYNAMIC_DISPATCH(dropout)(x, mask, relu, residual, out);
}

HWY_EXPORT(gate);
void gate(const Block& x, bool is_silu, const Block& out) {
  HWY_DYNAMIC_DISPATCH(gate)(x, is_silu, out);
}

HWY_EXPORT(gate_backward);
void gate_backward(const Block& gradient, const Block& x, bool is_silu, const Block& out) {
  HWY_DYNAMIC_DISPATCH(gate_backward)(gradient, x, is_silu, out);
}

HWY_EXPORT(rotate);
void rotate(const Block& x, std::int64_t head_width, const Block& cosines, const Block& sines,
            float sign) {
  HWY_DYNAMIC_DISPATCH(rotate)(x, head_width, cosines, sines, sign);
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
