#pragma once

#include "onmt/model/transformer.h"
#include "onmt/train/consistency.h"

namespace onmt {

struct Objective {
  float smoothing = 0;
  float gradient_scale = 1;     // The loss scale over the update's divisor.
  std::int64_t shard_rows = 0;  // 0 leaves the choice to the kernels.
  GradientsFinal on_final;
  bool is_short_of_memory = false;
};

// What a term is told of one micro-batch.
struct TermInputs {
  const ops::Kernels& kernels;
  const Transformer& model;
  const PackedPairs& pairs;
  const Objective& objective;
  Tensor sum;  // [] fp32: the term adds its value here.
};

// A term that is added to the cross-entropy, and logged under its own name. To add one, write its
// class in terms/, and its row in make_terms(). Its gradients carry `objective.gradient_scale`.
class LossTerm {
 public:
  virtual ~LossTerm() = default;
  virtual const char* name() const = 0;  // Ends in _loss.

  // Reads a shard's logits, calls `rest`, which overwrites them with the other terms' gradient, and
  // adds its own.
  virtual Tensor on_logits(const TermInputs& /*inputs*/, const ops::LogitShard& shard,
                           const ops::ShardLoss& rest) const {
    return rest(shard);
  }

  // Runs between the decoder's backward pass and the encoder's. If the term `revisits_decoder`, it
  // may add to the gradients of the decoder's weights and of the memory.
  virtual void after_decoder(const TermInputs& /*inputs*/,
                             const Activations& /*activations*/) const {}
  virtual bool revisits_decoder() const { return false; }
};

// What training minimises: label-smoothed cross-entropy, and its terms.
class TrainingLoss {
 public:
  using Terms = std::vector<std::unique_ptr<const LossTerm>>;

  // The model must outlive it.
  explicit TrainingLoss(const Transformer& model, const ConsistencyOptions& consistency = {});
  TrainingLoss(const Transformer& model, Terms terms) : model_(model), terms_(std::move(terms)) {}

  const Terms& terms() const { return terms_; }

  // One micro-batch, forward and backward. Adds to the gradients. Returns the cross-entropy's
  // columns and then each term, summed over the tokens, [ops::Loss::kColumns + terms] fp32.
  Tensor learn(const ops::Kernels& kernels, const PackedPairs& pairs, const TrainingMode& mode,
               const Objective& objective) const;

 private:
  const Transformer& model_;
  Terms terms_;
};

}  // namespace onmt
