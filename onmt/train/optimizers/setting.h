#pragma once

#include <ATen/ATen.h>

#include <cmath>

#include "onmt/base/random.h"
#include "onmt/train/optimizer.h"

namespace onmt {

// What each stream of random rounding is for.
enum Rounding { kOfWeights, kOfMoments };

// What every update rule works with.
struct RuleSetting {
  const OptimizerOptions& options;
  const Parameters& parameters;
  const ops::Kernels& kernels;

  // Moves the weights against what the gradient's buffer now holds: all of them, or `size` from
  // `first` on. A `factor` multiplies the rate.
  void descend(const Update& update) const {
    descend(update, 0, parameters.flat_master().numel(), {});
  }
  void descend(const Update& update, std::int64_t first, std::int64_t size,
               const Tensor& factor) const {
    const auto part = [&](const Tensor& flat) {
      return flat.defined() ? flat.narrow(0, first, size) : flat;
    };
    kernels.descend(
        {.weights = part(parameters.flat_master()),
         .direction = part(parameters.flat_gradient()),
         .working = part(parameters.flat_working()),
         .average = part(update.average.flat),
         .factor = factor,
         .rates = {.rate = static_cast<float>(update.rate),
                   .decay = static_cast<float>(update.rate * options.weight_decay),
                   .average_share = static_cast<float>(update.average.share)},
         .rounding_key = static_cast<std::uint32_t>(derive_key(update.key, kOfWeights, first))});
  }
};

// The share of a moving average that has been filled after this many updates.
inline double filled_share(double beta, std::int64_t count) { return 1 - std::pow(beta, count); }

inline ops::MomentRates adam_rates(const OptimizerOptions& options, const Update& update) {
  return {
      .gradient_scale = static_cast<float>(1 / update.gradient_divisor),
      .mean_share = static_cast<float>(1 - options.adam_beta1),
      .square_share = static_cast<float>(1 - options.adam_beta2),
      .mean_correction = static_cast<float>(1 / filled_share(options.adam_beta1, update.count)),
      .square_correction = static_cast<float>(1 / filled_share(options.adam_beta2, update.count)),
      .epsilon = static_cast<float>(options.adam_eps)};
}

}  // namespace onmt
