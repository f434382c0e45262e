#pragma once

#include "onmt/ops/kernels.h"

namespace onmt {

// The residual stream between two sublayers: x + dropout(branch). The sum is put off until the next
// norm, so that a GPU does the dropout, the sum and the norm in one pass over memory.
struct Residual {
  ops::Tensor x;       // Undefined straight after the embedding.
  ops::Tensor branch;  // Undefined once it has been added.
  ops::Dropout dropout;

  // Does the sum, for where no norm follows.
  const ops::Tensor& settle(const ops::Kernels& kernels) {
    if (branch.defined()) *this = {kernels.dropout(branch, dropout, x)};
    return x;
  }
};

// Takes the branch's gradient out of the stream's. If no norm has applied the mask, this does.
inline ops::Tensor take_branch(ops::SumGradient& gradient, const ops::Dropout& dropout,
                               const ops::Kernels& kernels) {
  return gradient.branch.defined() ? std::exchange(gradient.branch, {})
                                   : kernels.dropout(gradient.sum, dropout, {});
}

}  // namespace onmt
