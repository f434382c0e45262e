#pragma once

#include "onmt/train/optimizers/setting.h"

namespace onmt {

// The plan leaves nothing to page out, so OpenNMT-py's paged optimisers are the plain ones.
class AdamW : public UpdateRule {
 public:
  static constexpr Method kMethod{
      .name = "adamw", .alias = "pagedadamw32bit", .state_bytes = 8, .decays_weights = true};

  explicit AdamW(const RuleSetting& setting)
      : setting_(setting),
        mean_(at::zeros_like(setting.parameters.flat_gradient())),
        square_(at::zeros_like(mean_)) {}

  void step(const Update& update) override {
    const auto& [options, parameters, kernels] = setting_;
    if (parameters.flat_master().scalar_type() != at::kFloat) {
      kernels.adam_direction_(parameters.flat_gradient(), {mean_, square_},
                              adam_rates(options, update));
      return setting_.descend(update);
    }
    kernels.adam({.weights = parameters.flat_master(),
                  .gradient = parameters.flat_gradient(),
                  .mean = mean_,
                  .square = square_,
                  .working = parameters.flat_working(),
                  .average = update.average.flat,
                  .average_share = update.average.share,
                  .gradient_divisor = update.gradient_divisor,
                  .count = update.count,
                  .rate = update.rate,
                  .beta1 = options.adam_beta1,
                  .beta2 = options.adam_beta2,
                  .epsilon = options.adam_eps,
                  .weight_decay = options.weight_decay});
  }

  State state() const override {
    State state;
    for (const auto& [heading, flat] :
         {std::pair(slot::kAdamMean, mean_), std::pair(slot::kAdamSquare, square_)}) {
      for (const Parameter& parameter : setting_.parameters.all()) {
        if (parameter.trainable)
          state.emplace_back(slot::name(heading, parameter.name), parameter.part_of(flat));
      }
    }
    return state;
  }

 private:
  RuleSetting setting_;
  Tensor mean_;
  Tensor square_;
};

struct Adam final : AdamW {
  static constexpr Method kMethod{.name = "adam", .alias = "fusedadam", .state_bytes = 8};
  using AdamW::AdamW;
};

}  // namespace onmt
