#include "onmt/model/norm.h"

namespace onmt {

Norm::Norm(const Scope& scope)
    : gain_(scope.declare("weight", {scope.options.hidden_size}, Parameter::Kind::gain)),
      epsilon_(static_cast<float>(scope.options.norm_eps)) {
  if (scope.options.layer_norm == NormKind::standard) {
    bias_ = &scope.declare("bias", gain_.shape, Parameter::Kind::bias);
  }
}

ops::Norm Norm::operands() const {
  return {gain_.value, bias_ ? bias_->value : Tensor(), epsilon_, gain_.gradient,
          bias_ ? bias_->gradient : Tensor()};
}

Tensor Norm::forward(const Tensor& x, const Context& context, Tape& tape) const {
  ops::Normalized result = context.kernels.normalize(x, operands());
  tape.push(x);
  tape.push(result.mean);
  tape.push(result.inverse_std);
  return std::move(result.output);
}

Tensor Norm::backward(const Tensor& gradient, const Context& context, Tape& tape,
                      const Tensor& residual) const {
  ops::Normalized statistics;
  statistics.inverse_std = tape.pop();
  statistics.mean = tape.pop();
  return context.kernels.normalize_backward(gradient, tape.pop(), statistics, operands(), residual);
}

}  // namespace onmt
