#include "onmt/model/feed_forward.h"

namespace onmt {
namespace {

std::vector<Linear::Part> inner_parts(const ModelOptions& options) {
  std::vector<Linear::Part> parts{{Projection::inner, options.transformer_ff}};
  if (is_gated(options.pos_ffn_activation_fn)) {
    parts.push_back({Projection::inner_gate, options.transformer_ff});
  }
  return parts;
}

}  // namespace

FeedForward::FeedForward(const Scope& scope)
    : activation_(scope.options.pos_ffn_activation_fn),
      inner_(scope / "inner", scope.options.hidden_size, inner_parts(scope.options),
             scope.options.add_ffnbias),
      outer_(scope / "outer", scope.options.transformer_ff,
             {{Projection::outer, scope.options.hidden_size}}, scope.options.add_ffnbias),
      site_((scope / "inner").site()) {}

Tensor FeedForward::forward(const Tensor& x, const Context& context, Tape& tape) const {
  Tensor hidden = inner_.forward(x, context, tape);
  tape.push(this, hidden);
  hidden = context.kernels.activate(hidden, activation_,
                                    context.dropout(context.regime.ffn_dropout, site_));
  return outer_.forward(hidden, context, tape);
}

Tensor FeedForward::backward(const Tensor& gradient, const Context& context, Tape& tape) const {
  Tensor of_hidden = outer_.backward(gradient, context, tape);
  of_hidden = context.kernels.activate_backward(of_hidden, tape.pop<Tensor>(this), activation_,
                                                context.dropout(context.regime.ffn_dropout, site_));
  return inner_.backward(of_hidden, context, tape);
}

}  // namespace onmt
