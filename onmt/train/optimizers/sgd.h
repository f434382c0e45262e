#pragma once

#include "onmt/train/optimizers/setting.h"

namespace onmt {

class Sgd final : public UpdateRule {
 public:
  static constexpr Method kMethod{.name = "sgd"};

  explicit Sgd(const RuleSetting& setting) : setting_(setting) {}

  void step(const Update& update) override {
    Update unscaled = update;
    unscaled.rate /= update.gradient_divisor;
    setting_.descend(unscaled);
  }

 private:
  RuleSetting setting_;
};

}  // namespace onmt
