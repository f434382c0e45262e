#pragma once

#include "onmt/checkpoint/checkpoint.h"
#include "onmt/train/update_rule.h"

namespace onmt {

enum class Decay { none, noam, noamwd, rsqrt };

struct OptimizerOptions {
  Method optim{.name = "sgd"};
  double learning_rate = 1;
  double adam_beta1 = 0.9;
  double adam_beta2 = 0.999;
  double adam_eps = 1e-8;
  double weight_decay = 0;
  double max_grad_norm = 5;
  Decay decay_method = Decay::none;
  std::int64_t warmup_steps = 4000;
  double learning_rate_decay = 0.5;
  std::int64_t start_decay_steps = 50000;
  std::int64_t decay_steps = 10000;

  void describe(OptionSet& option);

  // Steps count from 1.
  double rate_at(std::int64_t step, int hidden_size) const;
};

// Clips the gradients, applies an update rule to the flat buffers, and saves and loads its state.
class Optimizer {
 public:
  // The kernels must outlive it.
  Optimizer(const OptimizerOptions& options, const Parameters& parameters,
            const ops::Kernels& kernels);

  // [1] fp32, on the device. Not finite if any gradient is not.
  Tensor gradient_norm() const;

  // The gradients, whose norm is `norm`, still carry `loss_scale`, and are left at 0. `count`
  // includes this step. An average, if one is given, follows the new weights in the same pass.
  // `key` decides any random rounding.
  void step(double rate, double norm, double loss_scale, std::int64_t count,
            const AverageStep& average = {}, std::uint64_t key = 0);

  void save(std::vector<CheckpointTensor>& tensors) const;

  bool has_state() const { return !rule_->state().empty(); }

  // Says whether the file had any state.
  bool load(const SavedModel& saved);

 private:
  OptimizerOptions options_;
  const Parameters& parameters_;
  std::unique_ptr<UpdateRule> rule_;
};

// The Euclidean norm of a flat buffer, [1] of its type.
Tensor flat_norm(const Tensor& flat);

}  // namespace onmt
