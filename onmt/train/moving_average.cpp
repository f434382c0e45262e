#include "onmt/train/moving_average.h"

#include <ATen/ATen.h>

namespace onmt {

MovingAverage::MovingAverage(double decay, Parameters& parameters)
    : decay_(decay), parameters_(parameters), average_(at::empty_like(parameters.flat_master())) {}

AverageStep MovingAverage::at_step(std::int64_t step) const {
  // Early on, the average forgets quickly.
  const double share = step == 1 ? 1 : std::max(decay_, 9 / (static_cast<double>(step) + 10));
  return {average_, share};
}

void MovingAverage::swap() {
  // Three exclusive-ors need no third buffer.
  const Tensor ours = average_.view(at::kInt);
  const Tensor theirs = parameters_.flat_master().view(at::kInt);
  ours.bitwise_xor_(theirs);
  theirs.bitwise_xor_(ours);
  ours.bitwise_xor_(theirs);
  parameters_.refresh();
}

}  // namespace onmt
