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

  // Trades places with the model's weights; a second call undoes it exactly.
  void swap();

 private:
  double decay_;
  Parameters& parameters_;
  Tensor average_;
};

}  // namespace onmt
