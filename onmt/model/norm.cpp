#include "onmt/model/norm.h"

namespace onmt {

Norm::Norm(const Scope& scope)
    : gain_(scope.declare("weight", {scope.model.width}, Parameter::Kind::gain)),
      epsilon_(scope.model.norm_epsilon) {
  if (scope.model.norm == NormKind::standard) {
    bias_ = &scope.declare("bias", gain_.shape, Parameter::Kind::bias);
  }
}

ops::Norm Norm::operands() const {
  return {gain_.value, bias_ ? bias_->value : Tensor(), epsilon_, gain_.gradient,
          bias_ ? bias_->gradient : Tensor()};
}

Tensor Norm::forward(Residual& stream, const Context& context, Tape& tape) const {
  ops::Normalized normalized =
      stream.branch.defined()
          ? context.kernels.add_normalize(stream.branch, stream.dropout, stream.x, operands())
          : context.kernels.normalize(stream.x, operands());
  Tensor output = std::exchange(normalized.output, {});
  tape.push(this, Saved{normalized, stream.dropout});
  stream = {normalized.input};
  return output;
}

ops::SumGradient Norm::backward(const Tensor& gradient, const Context& context, Tape& tape,
                                const Tensor& around) const {
  const auto [normalized, dropout] = tape.pop<Saved>(this);
  return context.kernels.add_normalize_backward(gradient, normalized, operands(), around, dropout);
}

}  // namespace onmt
