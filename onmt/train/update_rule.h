#pragma once

#include <memory>

#include "onmt/model/parameters.h"
#include "onmt/options/option.h"
#include "onmt/train/moving_average.h"

namespace onmt {

enum class Method { sgd, adam, adamw, adamw8bit, adafactor };

struct OptimizerOptions;

// What an update rule is told of one step.
struct Update {
  double rate = 0;
  double gradient_divisor = 1;  // Undoes the loss scale, and clips.
  std::int64_t count = 1;       // Of updates, with this one.
  AverageStep average;
  std::uint64_t key = 0;  // Decides all random rounding. It is the same on every rank.
};

// How gradients change the weights. To add one, name it in Method, and write its class and its row
// in update_rule.cpp. Whatever it allocates is in the memory plan, and its state is in the
// checkpoint.
class UpdateRule {
 public:
  using State = std::vector<std::pair<std::string, Tensor>>;  // By its name in a checkpoint.

  virtual ~UpdateRule() = default;

  // Updates the weights, their working copy and the average, and leaves the gradients at 0.
  virtual void step(const Update& update) = 0;

  virtual State state() const { return {}; }
};

Choices<Method> method_names();

// The arguments must outlive the rule.
std::unique_ptr<UpdateRule> make_update_rule(const OptimizerOptions& options,
                                             const Parameters& parameters,
                                             const ops::Kernels& kernels);

}  // namespace onmt
