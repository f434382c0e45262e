#pragma once

#include "onmt/train/loss.h"

namespace onmt {

// Draws the predictions for two copies of each token together. Its kernel computes the
// cross-entropy on the way, and so takes the place of the other.
class ConsistencyTerm final : public LossTerm {
 public:
  explicit ConsistencyTerm(const ops::Consistency& weights) : weights_(weights) {}

  const char* name() const override { return "consistency_loss"; }

  Tensor on_logits(const TermInputs& inputs, const ops::LogitShard& shard,
                   const ops::ShardLoss& /*rest*/) const override {
    const Tensor columns =
        inputs.kernels.consistency_loss_(shard.logits, shard.targets, inputs.objective.smoothing,
                                         weights_, inputs.objective.gradient_scale);
    inputs.sum.add_(columns.select(1, ops::Loss::kColumns).sum());
    return columns.narrow(1, 0, ops::Loss::kColumns);
  }

 private:
  ops::Consistency weights_;
};

}  // namespace onmt
