#pragma once

#include "onmt/model/context.h"
#include "onmt/model/scope.h"

namespace onmt {

// Layer norm or RMS norm.
class Norm {
 public:
  explicit Norm(const Scope& scope);

  Tensor forward(const Tensor& x, const Context& context, Tape& tape) const;

  // `residual`, the gradient that went around the norm, is added in the same pass.
  Tensor backward(const Tensor& gradient, const Context& context, Tape& tape,
                  const Tensor& residual = {}) const;

 private:
  ops::Norm operands() const;

  const Parameter& gain_;
  const Parameter* bias_ = nullptr;
  float epsilon_;
};

}  // namespace onmt
