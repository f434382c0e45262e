#pragma once

#include <memory>

#include "onmt/model/parameters.h"
#include "onmt/options/option.h"
#include "onmt/train/moving_average.h"

namespace onmt {

// What the option `optim` chooses.
struct Method {
  std::string_view name;
  std::string_view alias = {};
  int state_bytes = 0;  // For each weight, at most.
  bool decays_weights = false;
  const char* fine_tuning_rate = nullptr;  // If it is not Adam's.

  bool operator==(const Method& other) const { return name == other.name; }
};

struct OptimizerOptions;

// What an update rule is told of one step.
struct Update {
  double rate = 0;
  double gradient_divisor = 1;  // Undoes the loss scale, and clips.
  std::int64_t count = 1;       // Of updates, with this one.
  AverageStep average;
  std::uint64_t key = 0;  // Decides all random rounding. It is the same on every rank.
};

// How gradients change the weights. To add one, write its class in optimizers/, with a `kMethod`,
// and list it in update_rule.cpp. Whatever it allocates is in the memory plan, and its state is in
// the checkpoint.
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
