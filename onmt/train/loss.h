#pragma once

#include "onmt/model/transformer.h"

namespace onmt {

struct Objective {
  float smoothing = 0;
  float gradient_scale = 1;     // The loss scale over the update's divisor.
  std::int64_t shard_rows = 0;  // 0 leaves the choice to the kernels.
  GradientsFinal on_final;
  std::optional<ops::Consistency> consistency;  // For pairs that are packed in two views.
  bool is_short_of_memory = false;
};

// A term that is added to the cross-entropy. To add one, write its class and its line in
// make_terms(), both in loss.cpp.
class LossTerm {
 public:
  virtual ~LossTerm() = default;

  // Runs after the decoder's backward pass and before the encoder's. Adds its gradient, times
  // `gradient_scale`, to the decoder's weights and to the memory's. Adds its value to `loss`.
  virtual void learn(const Transformer& model, const Activations& activations,
                     const PackedPairs& pairs, float gradient_scale, const Tensor& loss) const = 0;
};

// What training minimises: label-smoothed cross-entropy, and the terms that the model's spec asks
// for.
class TrainingLoss {
 public:
  // The model must outlive it.
  explicit TrainingLoss(const Transformer& model);

  // One pass, forward and backward. Adds to the gradients, and returns the loss's columns summed
  // over the tokens, [ops::Loss::kColumns] fp32.
  Tensor learn(const ops::Kernels& kernels, const PackedPairs& pairs, const Regime& regime,
               const Objective& objective) const;

 private:
  const Transformer& model_;
  std::vector<std::unique_ptr<const LossTerm>> terms_;
};

}  // namespace onmt
