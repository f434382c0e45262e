#pragma once

#include <memory>

#include "onmt/model/parameters.h"
#include "onmt/options/option.h"
#include "onmt/train/moving_average.h"

namespace onmt {

enum class Method { sgd, adam, adamw };

struct OptimizerOptions;

// What an update rule is told of one step.
struct Update {
  double rate = 0;
  double gradient_divisor = 1;  // Undoes the loss scale, and clips.
  std::int64_t count = 1;       // Of updates, with this one.
  AverageStep average;
};

// How gradients change the weights. To add one, name it in Method, and write its class and its row
// in update_rule.cpp. Whatever it allocates is in the memory plan, and its state is in the
// checkpoint.
class UpdateRule {
 public:
  // A buffer that is laid out like the flat weights, and its heading in a checkpoint.
  struct State {
    const char* heading;
    Tensor flat;
  };

  virtual ~UpdateRule() = default;

  // Updates the weights, their working copy and the average, and leaves the gradients at 0.
  virtual void step(const Update& update) = 0;

  virtual std::vector<State> state() const { return {}; }
};

Choices<Method> method_names();

// The arguments must outlive the rule.
std::unique_ptr<UpdateRule> make_update_rule(const OptimizerOptions& options,
                                             Parameters& parameters, const ops::Kernels& kernels);

}  // namespace onmt
