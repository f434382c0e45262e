#include "onmt/model/feed_forward.h"

namespace onmt {
namespace {

std::vector<Linear::Part> inner_parts(const Architecture& model) {
  std::vector<Linear::Part> parts{{Projection::inner, model.feed_forward}};
  if (is_gated(model.activation)) {
    parts.push_back({Projection::inner_gate, model.feed_forward});
  }
  return parts;
}

}  // namespace

FeedForward::FeedForward(const Scope& scope)
    : activation_(scope.model.activation),
      inner_(scope / "inner", scope.model.width, inner_parts(scope.model),
             scope.model.feed_forward_bias),
      outer_(scope / "outer", scope.model.feed_forward, {{Projection::outer, scope.model.width}},
             scope.model.feed_forward_bias),
      dropout_id_((scope / "inner").dropout_id()) {}

Tensor FeedForward::forward(const Tensor& x, const Context& context, Tape& tape) const {
  Tensor hidden = inner_.forward(x, context, tape);
  tape.push(this, hidden);
  hidden = context.kernels.activate(hidden, activation_,
                                    context.dropout(context.mode.ffn_dropout, dropout_id_));
  return outer_.forward(hidden, context, tape);
}

Tensor FeedForward::backward(const Tensor& gradient, const Context& context, Tape& tape) const {
  Tensor grad_hidden = outer_.backward(gradient, context, tape);
  grad_hidden =
      context.kernels.activate_backward(grad_hidden, tape.pop<Tensor>(this), activation_,
                                        context.dropout(context.mode.ffn_dropout, dropout_id_));
  return inner_.backward(grad_hidden, context, tape);
}

}  // namespace onmt
