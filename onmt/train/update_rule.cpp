#include "onmt/train/update_rule.h"

#include <ATen/ATen.h>

#include "onmt/train/optimizer.h"

namespace onmt {
namespace {

struct RuleSetting {
  const OptimizerOptions& options;
  Parameters& parameters;
  const ops::Kernels& kernels;
};

class Sgd final : public UpdateRule {
 public:
  explicit Sgd(const RuleSetting& setting) : parameters_(setting.parameters) {}

  void step(const Update& update) override {
    const Tensor& weights = parameters_.flat_master();
    weights.add_(parameters_.flat_gradient(), -update.rate / update.gradient_divisor);
    if (update.average.flat.defined()) update.average.flat.lerp_(weights, update.average.share);
    parameters_.flat_gradient().zero_();
    parameters_.refresh();
  }

 private:
  Parameters& parameters_;
};

// Without weight decay, it is plain Adam.
class AdamW final : public UpdateRule {
 public:
  explicit AdamW(const RuleSetting& setting)
      : setting_(setting),
        mean_(at::zeros_like(setting.parameters.flat_master())),
        square_(at::zeros_like(mean_)) {}

  void step(const Update& update) override {
    const auto& [options, parameters, kernels] = setting_;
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
    parameters.merge_table_adapters();
  }

  std::vector<State> state() const override {
    return {{slot::kAdamMean, mean_}, {slot::kAdamSquare, square_}};
  }

 private:
  RuleSetting setting_;
  Tensor mean_;
  Tensor square_;
};

template <class Rule>
std::unique_ptr<UpdateRule> make_rule(const RuleSetting& setting) {
  return std::make_unique<Rule>(setting);
}

struct MethodRow {
  const char* name;
  Method method;
  std::unique_ptr<UpdateRule> (*make)(const RuleSetting&);
};

constexpr MethodRow kMethods[] = {{"sgd", Method::sgd, make_rule<Sgd>},
                                  {"adam", Method::adam, make_rule<AdamW>},
                                  {"fusedadam", Method::adam, make_rule<AdamW>},
                                  {"adamw", Method::adamw, make_rule<AdamW>}};

}  // namespace

Choices<Method> method_names() {
  Choices<Method> choices;
  for (const MethodRow& row : kMethods) choices.names.emplace_back(row.name, row.method);
  return choices;
}

std::unique_ptr<UpdateRule> make_update_rule(const OptimizerOptions& options,
                                             Parameters& parameters, const ops::Kernels& kernels) {
  return std::ranges::find(kMethods, options.optim, &MethodRow::method)
      ->make({options, parameters, kernels});
}

}  // namespace onmt
