#include "onmt/model/linear.h"

#include <numeric>

namespace onmt {

Linear::Linear(const Scope& scope, std::int64_t inputs, const std::vector<std::int64_t>& outputs,
               bool has_bias)
    : weight_(scope.declare("weight", {std::reduce(outputs.begin(), outputs.end()), inputs})) {
  weight_.fused_rows = outputs;
  weight_.multiplied = true;
  if (has_bias) bias_ = &scope.declare("bias", {weight_.shape[0]}, Parameter::Kind::bias);
}

Tensor Linear::forward(const Tensor& x, const Context& context, Tape& tape) const {
  if (weight_.trainable) tape.push(x);
  return context.kernels.linear(x, weight_.matrix, bias_ ? bias_->value : Tensor());
}

Tensor Linear::backward(const Tensor& gradient, const Context& context, Tape& tape,
                        bool input_wanted) const {
  if (weight_.trainable) context.kernels.add_product_(weight_.gradient, gradient.t(), tape.pop());
  if (bias_ && bias_->trainable) context.kernels.add_rows_(bias_->gradient, gradient);
  return input_wanted ? context.kernels.multiply(gradient, weight_.value) : Tensor();
}

}  // namespace onmt
