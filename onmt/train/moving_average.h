#pragma once

#include "onmt/checkpoint/checkpoint.h"

namespace onmt {

// One update of an average, which the optimiser applies: flat += share * (weights - flat).
struct AverageStep {
  Tensor flat;
  double share = 0;
};

// An exponential moving average of the trainable weights.
class MovingAverage {
 public:
  MovingAverage(double decay, Parameters& parameters);

  // Starts from the model's weights as they are.
  void reset() { average_.copy_(parameters_.flat_master()); }
  AverageStep at_step(std::int64_t step) const;

  Tensor of(const Parameter& parameter) const { return parameter.part_of(average_); }

  // Puts the average in the place of the model's weights, which wait in the gradients' buffer. So
  // it is for the time between updates. The second call undoes it exactly, and leaves the gradients
  // at 0.
  void lend();
  void take_back();

 private:
  double decay_;
  Parameters& parameters_;
  Tensor average_;  // fp32, whatever the weights are.
};

}  // namespace onmt
