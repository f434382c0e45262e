#include "onmt/train/moving_average.h"

#include <ATen/ATen.h>

namespace onmt {

MovingAverage::MovingAverage(double decay, Parameters& parameters)
    : decay_(decay),
      parameters_(parameters),
      average_(at::empty_like(parameters.flat_gradient())) {}

AverageStep MovingAverage::at_step(std::int64_t step) const {
  // Early on, the average forgets quickly.
  const double share = step == 1 ? 1 : std::max(decay_, 9 / (static_cast<double>(step) + 10));
  return {average_, share};
}

void MovingAverage::lend() {
  parameters_.flat_gradient().copy_(parameters_.flat_master());
  parameters_.flat_master().copy_(average_);
  parameters_.refresh();
}

void MovingAverage::take_back() {
  parameters_.flat_master().copy_(parameters_.flat_gradient());
  parameters_.flat_gradient().zero_();
  parameters_.refresh();
}

}  // namespace onmt
