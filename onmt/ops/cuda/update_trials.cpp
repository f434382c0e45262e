#include <ATen/ATen.h>

#include "onmt/ops/cuda/trials.h"

namespace onmt::ops {

Trial Trials::widening() const {
  const std::int64_t rows = rows_for(sizes_.feed_forward);
  const Matrix matrix{.values = sample(rows, sizes_.feed_forward, 1).mul_(127).to(at::kChar),
                      .layout = Matrix::Layout::int8_rows,
                      .outputs = rows,
                      .scales = sample(1, rows, 2)[0].to(at::kFloat)};
  return [matrix, dtype = options_.dtype().toScalarType()](const Kernels& kernels) {
    return std::vector{kernels.widen(matrix, dtype)};
  };
}

Trial Trials::updates() const {
  const std::int64_t columns = sizes_.feed_forward;
  const std::int64_t rows = rows_for(4 * columns);  // It holds many operands at once.
  const auto matrix = [&](int kind) { return sample(rows, columns, kind).to(at::kFloat); };
  const auto flat = [&](int kind) { return matrix(kind).flatten(); };
  const std::int64_t blocks = (rows * columns + moment_code::kBlock - 1) / moment_code::kBlock;
  const AdamMoments plain{flat(1), flat(2).add_(2)};
  const AdamMoments coded{flat(3).mul_(127).to(at::kChar), flat(4).mul_(90).add_(160).to(at::kByte),
                          sample(blocks, 2, 5).to(at::kFloat).add_(2), /*rounding_key=*/7};
  const FactoredMoments factored{matrix(6), matrix(7).sum(1).abs_(), matrix(7).sum(0).abs_()};
  const Tensor weights = options_.dtype() == at::kBFloat16 ? sample(rows, columns, 8) : matrix(8);
  const Tensor working = options_.dtype() == at::kHalf ? flat(8).to(options_) : Tensor();

  return [=, gradients = std::array{flat(9), flat(10), flat(11)},
          average = flat(12)](const Kernels& kernels) {
    const MomentRates rates{2, 0.4F, 0.3F, 1.5F, 1.2F, 1e-8F};
    kernels.adam_direction_(gradients[0], plain, rates);
    kernels.adam_direction_(gradients[1], coded, rates);
    const Tensor factor =
        kernels.adafactor_direction_(gradients[2].view_as(weights), weights, factored, rates);
    kernels.descend(
        {weights.flatten(), gradients[2], working, average, factor, {1, 0.1F, 0.3F}, 7});
    return std::vector{gradients[0],  plain.mean,
                       plain.square,  gradients[1],
                       coded.mean,    coded.square,
                       coded.scales,  factored.mean,
                       factored.rows, factored.columns,
                       gradients[2],  weights,
                       average,       working.defined() ? working : weights};
  };
}

}  // namespace onmt::ops
