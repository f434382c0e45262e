#include "onmt/model/sublayer.h"

namespace onmt {

Sublayer::Sublayer(const Scope& scope, std::unique_ptr<Block> block)
    : block_(std::move(block)),
      norm_(scope / "norm"),
      post_norm_(scope.options.post_norm),
      site_(scope.site()) {}

Tensor Sublayer::block_input(const Tensor& x, const Context& context, Tape& tape) const {
  return post_norm_ ? x : norm_.forward(x, context, tape);
}

Tensor Sublayer::block_input_backward(const Tensor& gradient, const Context& context, Tape& tape,
                                      const Tensor& residual) const {
  if (!post_norm_) return norm_.backward(gradient, context, tape, residual);
  return residual.defined() ? gradient.add_(residual) : gradient;
}

Tensor Sublayer::compute(const Tensor& x, const Context& context, Tape& tape) const {
  Tensor y = block_->forward(block_input(x, context, tape), context, tape);
  y = context.kernels.dropout(y, context.dropout(context.regime.dropout, site_), x);
  return post_norm_ ? norm_.forward(y, context, tape) : y;
}

Tensor Sublayer::forward(const Tensor& x, const Context& context, Tape& tape) const {
  if (!block_->is_recomputed(context.regime)) return compute(x, context, tape);
  tape.push(x);
  return compute(x, context, Tape::off());
}

Tensor Sublayer::backward(const Tensor& gradient, const Context& context, Tape& tape) const {
  // Dropout masks are functions of their keys, so the second run repeats the first exactly.
  if (block_->is_recomputed(context.regime)) compute(tape.pop(), context, tape);

  const Tensor of_sum = post_norm_ ? norm_.backward(gradient, context, tape) : gradient;
  const ops::Dropout dropout = context.dropout(context.regime.dropout, site_);
  const Tensor of_input =
      block_->backward(context.kernels.dropout(of_sum, dropout, {}), context, tape);
  return block_input_backward(of_input, context, tape, of_sum);
}

}  // namespace onmt
