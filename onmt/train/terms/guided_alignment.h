#pragma once

#include <ATen/ATen.h>

#include "onmt/train/loss.h"

namespace onmt {

// Garg et al. 2019: draws one layer's cross-attention to the given word links. It runs the
// decoder's lower part a second time, under the same dropout masks, so that the main pass
// need not know of it.
class GuidedAlignment final : public LossTerm {
 public:
  explicit GuidedAlignment(const AlignmentOptions& options) : options_(options) {}

  const char* name() const override { return "align_loss"; }
  bool revisits_decoder() const override { return true; }

  void after_decoder(const TermInputs& inputs, const Activations& activations) const override {
    const Transformer& model = inputs.model;
    const auto weight = static_cast<float>(options_.lambda_align);
    const Context context = model.alignment_context(activations.decoding);
    const int layer = options_.layer(model.architecture());
    const Stack& decoder = model.decoder();
    const CrossAttention& attention = decoder.cross_attention(layer);
    Tape tape;
    const Tensor query =
        attention.queries(decoder.forward_to_cross_attention(layer, context, tape), context, tape);
    const Tensor key_value = attention.keys_and_values(context, tape);

    const auto fp32 = query.options().dtype(at::kFloat);
    const Tensor grad_key_value = at::zeros(key_value.sizes(), fp32);
    const ops::QueryKeyValue sums = with_query(at::zeros(query.sizes(), fp32), grad_key_value);
    inputs.sum.add_(
        ops::alignment_loss(with_query(query, key_value), attention.rule(context),
                            options_.heads(model.architecture()), inputs.pairs.links,
                            weight * inputs.objective.gradient_scale, sums.query, sums.key),
        weight);
    const Tensor grad_input = attention.inputs_backward(
        sums.query.to(query.scalar_type()), grad_key_value.to(query.scalar_type()), context, tape);
    decoder.backward_from_cross_attention(layer, grad_input, context, tape);
    tape.require_empty();
  }

 private:
  AlignmentOptions options_;
};

}  // namespace onmt
