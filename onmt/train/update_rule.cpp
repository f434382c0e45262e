#include "onmt/train/update_rule.h"

#include <ATen/ATen.h>

#include <cmath>

#include "onmt/base/random.h"
#include "onmt/train/optimizer.h"

namespace onmt {
namespace {

// What each stream of random rounding is for.
enum Rounding { kOfWeights, kOfMoments };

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
double filled_share(double beta, std::int64_t count) { return 1 - std::pow(beta, count); }

ops::MomentRates adam_rates(const OptimizerOptions& options, const Update& update) {
  return {
      .gradient_scale = static_cast<float>(1 / update.gradient_divisor),
      .mean_share = static_cast<float>(1 - options.adam_beta1),
      .square_share = static_cast<float>(1 - options.adam_beta2),
      .mean_correction = static_cast<float>(1 / filled_share(options.adam_beta1, update.count)),
      .square_correction = static_cast<float>(1 / filled_share(options.adam_beta2, update.count)),
      .epsilon = static_cast<float>(options.adam_eps)};
}

class Sgd final : public UpdateRule {
 public:
  explicit Sgd(const RuleSetting& setting) : setting_(setting) {}

  void step(const Update& update) override {
    Update unscaled = update;
    unscaled.rate /= update.gradient_divisor;
    setting_.descend(unscaled);
  }

 private:
  RuleSetting setting_;
};

// Without weight decay, it is plain Adam.
class AdamW final : public UpdateRule {
 public:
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

// AdamW with its moments in blocks of 8-bit codes, after Dettmers et al. (2022).
class AdamW8Bit final : public UpdateRule {
 public:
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
      state.emplace_back(slot::name(slot::kAdam8Mean, name), moments.mean.view(parameter->shape));
      state.emplace_back(slot::name(slot::kAdam8Square, name),
                         moments.square.view(parameter->shape));
      if (moments.scales.defined())
        state.emplace_back(slot::name(slot::kAdam8Scales, name), moments.scales);
    }
    return state;
  }

 private:
  RuleSetting setting_;
  std::vector<std::pair<const Parameter*, ops::AdamMoments>> moments_;
};

// Adafactor (Shazeer and Stern, 2018) as OpenNMT-py sets it up: the rate is relative to the size of
// each matrix's weights, and the betas rise from 0. Matrices that we fuse are treated apart.
class Adafactor final : public UpdateRule {
 public:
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
    const Tensor mean = setting_.options.adam_beta1 > 0
                            ? new_state(slot::kAdafactorMean, parameter.shape)
                            : Tensor();
    const Tensor rows = new_state(slot::kAdafactorRows, parameter.size() / width);
    const Tensor columns = new_state(slot::kAdafactorColumns, {std::ssize(parts), width});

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

template <class Rule>
std::unique_ptr<UpdateRule> make_rule(const RuleSetting& setting) {
  return std::make_unique<Rule>(setting);
}

struct MethodRow {
  const char* name;
  Method method;
  std::unique_ptr<UpdateRule> (*make)(const RuleSetting&);
};

// The plan leaves nothing to page out, so OpenNMT-py's paged optimisers are the plain ones.
constexpr MethodRow kMethods[] = {{"sgd", Method::sgd, make_rule<Sgd>},
                                  {"adam", Method::adam, make_rule<AdamW>},
                                  {"fusedadam", Method::adam, make_rule<AdamW>},
                                  {"adamw", Method::adamw, make_rule<AdamW>},
                                  {"pagedadamw32bit", Method::adamw, make_rule<AdamW>},
                                  {"adamw8bit", Method::adamw8bit, make_rule<AdamW8Bit>},
                                  {"pagedadamw8bit", Method::adamw8bit, make_rule<AdamW8Bit>},
                                  {"adafactor", Method::adafactor, make_rule<Adafactor>}};

}  // namespace

Choices<Method> method_names() {
  Choices<Method> choices;
  for (const MethodRow& row : kMethods) choices.names.emplace_back(row.name, row.method);
  return choices;
}

std::unique_ptr<UpdateRule> make_update_rule(const OptimizerOptions& options,
                                             const Parameters& parameters,
                                             const ops::Kernels& kernels) {
  return std::ranges::find(kMethods, options.optim, &MethodRow::method)
      ->make({options, parameters, kernels});
}

}  // namespace onmt
