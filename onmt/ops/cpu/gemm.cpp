#include <ATen/ATen.h>

#include "onmt/ops/cpu/bridge.h"
#include "onmt/ops/cpu/cpu_kernels.h"
#include "onmt/ops/cpu/packed_product.h"
#include "onmt/ops/cpu/simd/sparse.h"

namespace onmt::ops {
namespace {

using cpu::block;
using cpu::Share;

std::int64_t round_up(std::int64_t n, std::int64_t multiple) {
  return (n + multiple - 1) / multiple * multiple;
}

// Shares a GEMM's output among threads, as a grid of rectangles.
class Grid {
 public:
  Grid(std::int64_t rows, std::int64_t columns, std::int64_t depth)
      : rows_(rows), columns_(columns), workers_(cpu::workers_for(rows * columns * depth / 8)) {
    // A rectangle costs its area, plus reading or packing the operands along its two sides.
    constexpr std::int64_t kCostOfARow = 4;
    constexpr std::int64_t kCostOfAColumn = 16;
    std::int64_t least = std::numeric_limits<std::int64_t>::max();
    for (std::int64_t across = 1; across <= workers_; ++across) {
      if (workers_ % across != 0) continue;
      const std::int64_t down = workers_ / across;
      const std::int64_t height = (rows + down - 1) / down;
      const std::int64_t width =
          std::min(round_up((columns + across - 1) / across, panel_), columns);
      const std::int64_t cost = height * width + kCostOfARow * height + kCostOfAColumn * width;
      if (cost < least) std::tie(least, across_) = std::pair(cost, across);
    }
  }

  std::int64_t workers() const { return workers_; }
  Share rows(std::int64_t worker) const {
    return cpu::share_of(rows_, worker / across_, workers_ / across_);
  }
  Share columns(std::int64_t worker) const {
    return cpu::share_of(columns_, worker % across_, across_, panel_);
  }

 private:
  std::int64_t rows_;
  std::int64_t columns_;
  std::int64_t workers_;
  std::int64_t panel_ = simd::panel_width();
  std::int64_t across_ = 1;
};

simd::Block rectangle(const simd::Block& x, Share rows, Share columns) {
  return x.row_range(rows.first, rows.count).column_range(columns.first, columns.count);
}

// out = a b + start
struct Gemm {
  simd::Block a;
  simd::Block b;
  simd::Block start;
  simd::Block out;

  Gemm transposed() const {
    return {b.transposed(), a.transposed(), start.transposed(), out.transposed()};
  }

  bool skips_zeros() const {
    return b.element == simd::Element::f32 && out.element == b.element && simd::is_sparse(a);
  }
};

}  // namespace

void CpuKernels::gemm_into(const Tensor& out, const Tensor& a, const Tensor& b,
                           const Tensor& start) const {
  if (shapes_only_) return;
  Gemm all{block(a), block(b), block(start), block(out)};
  bool is_sparse = all.skips_zeros();
  // In the gradient of the weight after a ReLU, the zeros are on the right.
  if (!is_sparse && start.is_same(out) && all.transposed().skips_zeros())
    std::tie(all, is_sparse) = std::pair(all.transposed(), true);

  const Grid grid(all.out.rows, all.out.columns, a.size(1));
  run(grid.workers(), [&](std::int64_t worker) {
    const Share rows = grid.rows(worker);
    const Share columns = grid.columns(worker);
    (is_sparse ? simd::multiply_sparse : simd::multiply)(
        all.a.row_range(rows.first, rows.count), all.b.column_range(columns.first, columns.count),
        rectangle(all.start, rows, columns), rectangle(all.out, rows, columns));
  });
}

Tensor CpuKernels::gemm(const Tensor& a, const Tensor& b) const {
  Tensor out = allocate({a.size(0), b.size(1)}, a.options());
  gemm_into(out, a, b, {});
  return out;
}

void CpuKernels::add_gemm_(const Tensor& sum, const Tensor& a, const Tensor& b) const {
  gemm_into(sum, a, b, sum);
}

Tensor CpuKernels::linear(const Tensor& x, const Matrix& weight, const Tensor& bias) const {
  Tensor out = allocate({x.size(0), weight.outputs}, x.options());
  if (weight.layout == Matrix::Layout::plain) {
    gemm_into(out, x, weight.values.t(), bias);
    return out;
  }

  const cpu::PackedProduct product = prepare_product(x, weight, bias);
  const Grid grid(out.size(0), out.size(1), x.size(1));
  run(grid.workers(), [&](std::int64_t worker) {
    const Share rows = grid.rows(worker);
    const Share columns = grid.columns(worker);
    product.compute(rows.first, columns.first, rectangle(block(out), rows, columns));
  });
  return out;
}

Matrix CpuKernels::pack(const Tensor& weight) const {
  if (weight.scalar_type() != at::kFloat) return Kernels::pack(weight);
  const std::int64_t outputs = weight.size(0);
  Matrix packed{at::zeros({round_up(outputs, simd::panel_width()), weight.size(1)}),
                Matrix::Layout::panels, outputs};
  simd::pack_panels(block(weight).transposed(), packed.values.data_ptr<float>());
  return packed;
}

}  // namespace onmt::ops
