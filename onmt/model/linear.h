#pragma once

#include "onmt/model/context.h"
#include "onmt/model/scope.h"

namespace onmt {

class Linear {
 public:
  // Several `outputs` fuse that many layers of the same input into one product.
  Linear(const Scope& scope, std::int64_t inputs, const std::vector<std::int64_t>& outputs,
         bool has_bias);

  Tensor forward(const Tensor& x, const Context& context, Tape& tape) const;

  // Returns the input's gradient only if it is wanted, which saves a product.
  Tensor backward(const Tensor& gradient, const Context& context, Tape& tape,
                  bool input_wanted = true) const;

 private:
  Parameter& weight_;
  const Parameter* bias_ = nullptr;
};

}  // namespace onmt
