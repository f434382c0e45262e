#pragma once

#include "onmt/train/optimizers/setting.h"

namespace onmt {

// Adafactor (Shazeer and Stern, 2018) as OpenNMT-py sets it up: the rate is relative to the size of
// each matrix's weights, and the betas rise from 0. Matrices that we fuse are treated apart.
class Adafactor final : public UpdateRule {
 public:
  static constexpr Method kMethod{
      .name = "adafactor", .state_bytes = 4, .fine_tuning_rate = "1e-3"};

  explicit Adafactor(const RuleSetting& setting) : setting_(setting) {
    for (const Parameter& parameter : setting.parameters.all()) {
      if (parameter.trainable) add(parameter);
    }
  }

  void step(const Update& update) override {
    const auto share = [&](double beta) { return (1 - beta) / filled_share(beta, update.count); };
    const double mean_share = share(setting_.options.adam_beta1);
    const ops::MomentRates rates{
        .gradient_scale = static_cast<float>(1 / update.gradient_divisor),
        .mean_share = static_cast<float>(mean_share),
        .square_share = static_cast<float>(share(setting_.options.adam_beta2)),
        .mean_correction = static_cast<float>(1 / filled_share(1 - mean_share, update.count))};
    for (const auto& [offset, gradient, weights, moments] : matrices_) {
      setting_.descend(update, offset, weights.numel(),
                       setting_.kernels.adafactor_direction_(gradient, weights, moments, rates));
    }
  }

  State state() const override { return state_; }

 private:
  struct Factored {
    std::int64_t offset;  // In the flat buffers.
    Tensor gradient;
    Tensor weights;
    ops::FactoredMoments moments;
  };

  void add(const Parameter& parameter) {
    const auto new_state = [&](const char* heading, at::IntArrayRef shape) {
      return state_
          .emplace_back(slot::name(heading, parameter.name),
                        at::zeros(shape, parameter.gradient.options()))
          .second;
    };
    const std::int64_t width = parameter.shape.back();
    const std::vector<std::int64_t> parts =
        parameter.shape.size() == 1 ? std::vector<std::int64_t>{1} : parameter.part_rows();
    const Tensor mean =
        setting_.options.adam_beta1 > 0 ? new_state("adafactor_mean", parameter.shape) : Tensor();
    const Tensor rows = new_state("adafactor_rows", parameter.size() / width);
    const Tensor columns = new_state("adafactor_columns", {std::ssize(parts), width});

    std::int64_t first = 0;
    for (std::int64_t part = 0; part < std::ssize(parts); first += parts[part++]) {
      const auto own = [&](const Tensor& x) {
        return x.defined() ? x.view({-1, width}).narrow(0, first, parts[part]) : x;
      };
      matrices_.push_back({parameter.offset + first * width,
                           own(parameter.gradient),
                           own(parameter.master),
                           {own(mean), rows.narrow(0, first, parts[part]), columns[part]}});
    }
  }

  RuleSetting setting_;
  std::vector<Factored> matrices_;
  State state_;
};

}  // namespace onmt
