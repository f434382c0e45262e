#pragma once

#include "onmt/model/block.h"
#include "onmt/model/linear.h"

namespace onmt {

class FeedForward final : public Block {
 public:
  explicit FeedForward(const Scope& scope);

  Tensor forward(const Tensor& x, const Context& context, Tape& tape) const override;
  Tensor backward(const Tensor& gradient, const Context& context, Tape& tape) const override;
  bool is_recomputed(const TrainingMode& mode) const override {
    return mode.recompute_feed_forward;
  }

 private:
  ops::Activation activation_;
  Linear inner_;
  Linear outer_;
  std::uint32_t dropout_id_;
};

}  // namespace onmt
