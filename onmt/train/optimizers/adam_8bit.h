#pragma once

#include "onmt/train/optimizers/setting.h"

namespace onmt {

// AdamW with its moments in blocks of 8-bit codes, after Dettmers et al. (2022).
class AdamW8Bit final : public UpdateRule {
 public:
  static constexpr Method kMethod{
      .name = "adamw8bit", .alias = "pagedadamw8bit", .state_bytes = 2, .decays_weights = true};

  explicit AdamW8Bit(const RuleSetting& setting) : setting_(setting) {
    constexpr std::int64_t kFewestCoded = 4096;  // Smaller tensors would save next to nothing.
    constexpr std::int64_t kBlock = ops::moment_code::kBlock;
    for (const Parameter& parameter : setting.parameters.all()) {
      if (!parameter.trainable) continue;
      const auto zeros = [&](at::ScalarType dtype) {
        return at::zeros({parameter.size()}, parameter.gradient.options().dtype(dtype));
      };
      const std::int64_t blocks = (parameter.size() + kBlock - 1) / kBlock;
      moments_.emplace_back(
          &parameter, parameter.size() < kFewestCoded
                          ? ops::AdamMoments{zeros(at::kFloat), zeros(at::kFloat)}
                          : ops::AdamMoments{zeros(at::kChar), zeros(at::kByte),
                                             at::zeros({blocks, 2}, parameter.gradient.options())});
    }
  }

  void step(const Update& update) override {
    const ops::MomentRates rates = adam_rates(setting_.options, update);
    for (auto& [parameter, moments] : moments_) {
      moments.rounding_key = derive_key(update.key, kOfMoments, parameter->offset);
      setting_.kernels.adam_direction_(parameter->gradient.view(-1), moments, rates);
    }
    setting_.descend(update);
  }

  State state() const override {
    State state;
    for (const auto& [parameter, moments] : moments_) {
      const std::string& name = parameter->name;
      state.emplace_back(slot::name("adam8_mean", name), moments.mean.view(parameter->shape));
      state.emplace_back(slot::name("adam8_square", name), moments.square.view(parameter->shape));
      if (moments.scales.defined())
        state.emplace_back(slot::name("adam8_scales", name), moments.scales);
    }
    return state;
  }

 private:
  RuleSetting setting_;
  std::vector<std::pair<const Parameter*, ops::AdamMoments>> moments_;
};

}  // namespace onmt
