#pragma once

#include "onmt/model/context.h"

namespace onmt {

// What a residual connection goes around: an attention or a feed-forward network.
class Block {
 public:
  virtual ~Block() = default;

  virtual Tensor forward(const Tensor& x, const Context& context, Tape& tape) const = 0;
  virtual Tensor backward(const Tensor& gradient, const Context& context, Tape& tape) const = 0;

  // Whether to keep the input alone, and run `forward` again before `backward`.
  virtual bool is_recomputed(const TrainingMode& mode) const = 0;
};

}  // namespace onmt
