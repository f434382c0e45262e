#pragma once

#include "onmt/model/context.h"
#include "onmt/model/scope.h"

namespace onmt {

// dropout(table[id] * sqrt(width) + position)
class Embedding {
 public:
  // The table is declared by the caller, because it may be tied to others.
  Embedding(const Scope& scope, Parameter& table);

  Tensor forward(const Context& context) const;
  void backward(const Tensor& gradient, const Context& context) const;

  bool trainable() const { return table_.trainable || (learned_ && learned_->trainable); }

 private:
  Tensor learned_rows(const Context& context) const;

  const ModelOptions& options_;
  const Parameter& table_;
  const Parameter* learned_ = nullptr;
  float scale_;
  std::uint32_t site_;
};

}  // namespace onmt
