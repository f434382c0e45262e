#include "onmt/train/optimizer.h"

#include <ATen/ATen.h>

#include <cmath>

#include "onmt/base/log.h"

namespace onmt {

void OptimizerOptions::describe(OptionSet& option) {
  option.section("Optimiser", {Inherit::with_optimizer});
  option("optim", optim, method_names(),
         "The optimiser. adamw8bit and adafactor keep less state than Adam.")
      .on_resume(OnResume::fixed);
  option("learning_rate", learning_rate, at_least(0), "Multiplies the schedule's factor.");
  option("adam_beta1", adam_beta1, within(0, 0.999999),
         "Decay of the gradient's mean. With 0, adafactor keeps none.");
  option("adam_beta2", adam_beta2, within(0, 0.999999), "Decay of the gradient's mean square.");
  option("adam_eps", adam_eps, above(0), "Added to Adam's denominator.");
  option("weight_decay", weight_decay, at_least(0),
         "Decoupled weight decay, for adamw and adamw8bit.");
  option("max_grad_norm", max_grad_norm, at_least(0),
         "Clip each update's gradient to this; 0 is off.");
  option("decay_method", decay_method,
         one_of<Decay>({{"none", Decay::none},
                        {"noam", Decay::noam},
                        {"noamwd", Decay::noamwd},
                        {"rsqrt", Decay::rsqrt}}),
         "The schedule. none and noamwd also apply the step decay below.");
  option("warmup_steps", warmup_steps, at_least(1),
         "Steps until noam peaks or rsqrt starts to fall.");
  option("learning_rate_decay", learning_rate_decay, at_least(0), "Factor of each step decay.");
  option("start_decay_steps", start_decay_steps, at_least(0), "Step of the first step decay.");
  option("decay_steps", decay_steps, at_least(1), "Steps between step decays.");
}

double OptimizerOptions::rate_at(std::int64_t step, int hidden_size) const {
  const auto now = static_cast<double>(step);
  const auto warmup = static_cast<double>(warmup_steps);
  if (decay_method == Decay::rsqrt) return learning_rate / std::sqrt(std::max(now, warmup));

  double rate = learning_rate;
  if (decay_method != Decay::none) {
    rate *= std::min(1 / std::sqrt(now), now * std::pow(warmup, -1.5)) / std::sqrt(hidden_size);
  }
  if (decay_method != Decay::noam && step >= start_decay_steps) {
    const std::int64_t decays = (step - start_decay_steps) / decay_steps + 1;
    rate *= std::pow(learning_rate_decay, decays);
  }
  return rate;
}

// In two stages, since one fp32 sum of a billion squares would lose the small ones.
Tensor flat_norm(const Tensor& flat) {
  const Tensor rows = at::linalg_vector_norm(flat.view({-1, Parameters::kFlatMultiple}), 2, 1);
  return at::linalg_vector_norm(rows, 2, 0, /*keepdim=*/true);
}

Optimizer::Optimizer(const OptimizerOptions& options, const Parameters& parameters,
                     const ops::Kernels& kernels)
    : options_(options),
      parameters_(parameters),
      rule_(make_update_rule(options_, parameters, kernels)) {}

Tensor Optimizer::gradient_norm() const { return flat_norm(parameters_.flat_gradient()); }

void Optimizer::step(double rate, double norm, double loss_scale, std::int64_t count,
                     const AverageStep& average, std::uint64_t key) {
  // Unscaling and clipping are one division, done inside the update.
  double divisor = loss_scale;
  if (options_.max_grad_norm > 0) {
    divisor *= std::max((norm / loss_scale + 1e-6) / options_.max_grad_norm, 1.0);
  }
  rule_->step({rate, divisor, count, average, key});
  parameters_.merge_table_adapters();
}

void Optimizer::save(std::vector<CheckpointTensor>& tensors) const {
  for (const auto& [name, tensor] : rule_->state())
    tensors.push_back(CheckpointTensor::of(name, tensor));
}

bool Optimizer::load(const SavedModel& saved) {
  bool found = false;
  std::string missing;
  for (const auto& [name, tensor] : rule_->state()) {
    if (!saved.has(name)) {
      missing = name;
      continue;
    }
    saved.read(name, tensor);
    found = true;
  }
  if (found && !missing.empty())
    log::info("{}: it lacks part of the optimiser's state, such as {}, which starts at 0",
              saved.path, missing);
  return found;
}

}  // namespace onmt
