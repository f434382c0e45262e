#include "onmt/ops/sinusoids.h"

#include <ATen/ATen.h>

namespace onmt::ops {

Tensor position_angles(const Tensor& positions, std::int64_t count, double log_ratio) {
  const Tensor frequencies =
      at::arange(count, positions.options().dtype(at::kFloat)).mul_(log_ratio).exp_();
  return positions.to(at::kFloat).unsqueeze(1) * frequencies;
}

Tensor sinusoids(const Tensor& positions, std::int64_t width, const Sinusoids& layout) {
  const Tensor shifted = layout.first_position > 0 ? positions + layout.first_position : positions;
  const Tensor angle = position_angles(shifted, width / 2, layout.log_ratio);
  const std::int64_t axis = layout.interleaved ? 2 : 1;
  return at::cat({angle.sin().unsqueeze(axis), angle.cos().unsqueeze(axis)}, axis).flatten(1);
}

}  // namespace onmt::ops
