#include "onmt/model/embedding.h"

#include <ATen/ATen.h>

#include <cmath>

#include "onmt/model/positions.h"

namespace onmt {

Embedding::Embedding(const Scope& scope, Parameter& table)
    : options_(scope.options),
      table_(table),
      // OpenNMT-py scales only together with absolute positions.
      scale_(options_.position_encoding ? std::sqrt(static_cast<float>(options_.hidden_size)) : 1),
      site_(scope.site()) {
  table.indexed = true;
  if (options_.position_encoding && options_.position_encoding_type == PositionTable::learned) {
    learned_ = &scope.declare("positions", {options_.max_positions, options_.hidden_size});
  }
}

// Tokens past the table's end share its last row, so that no input has to be cut.
Tensor Embedding::learned_rows(const Context& context) const {
  return context.tokens.positions.clamp_max(options_.max_positions - 1);
}

Tensor Embedding::forward(const Context& context) const {
  const Tensor x = table_.value.index_select(0, context.tokens.ids).mul_(scale_);
  if (learned_) {
    x.add_(learned_->value.index_select(0, learned_rows(context)));
  } else if (options_.position_encoding) {
    x.add_(
        sinusoids(context.tokens.positions, options_.hidden_size, options_.position_encoding_type)
            .to(x.scalar_type()));
  }
  return context.kernels.dropout(x, context.dropout(context.regime.dropout, site_), {});
}

void Embedding::backward(const Tensor& gradient, const Context& context) const {
  const ops::Kernels& kernels = context.kernels;
  const Tensor kept = kernels.dropout(gradient, context.dropout(context.regime.dropout, site_), {});
  if (table_.trainable) kernels.scatter_rows_(table_.gradient, context.tokens.ids, kept, scale_);
  if (learned_ && learned_->trainable) {
    kernels.scatter_rows_(learned_->gradient, learned_rows(context), kept, 1);
  }
}

}  // namespace onmt
