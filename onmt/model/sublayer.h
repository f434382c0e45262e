#pragma once

#include <memory>

#include "onmt/model/block.h"
#include "onmt/model/norm.h"

namespace onmt {

// x + dropout(block(norm(x))), or with post-norm, norm(x + dropout(block(x))).
class Sublayer {
 public:
  Sublayer(const Scope& scope, std::unique_ptr<Block> block);

  Tensor forward(const Tensor& x, const Context& context, Tape& tape) const;
  Tensor backward(const Tensor& gradient, const Context& context, Tape& tape) const;

  // What the block is given, and the way back from there.
  Tensor block_input(const Tensor& x, const Context& context, Tape& tape) const;
  Tensor block_input_backward(const Tensor& gradient, const Context& context, Tape& tape,
                              const Tensor& residual) const;

  const Block& block() const { return *block_; }

 private:
  Tensor compute(const Tensor& x, const Context& context, Tape& tape) const;

  std::unique_ptr<Block> block_;
  Norm norm_;
  bool post_norm_;
  std::uint32_t site_;
};

}  // namespace onmt
