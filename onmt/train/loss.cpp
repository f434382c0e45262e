#include "onmt/train/loss.h"

#include <ATen/ATen.h>

namespace onmt {
namespace {

// Garg et al. 2019: draws one layer's cross-attention to the given word links. It runs the
// decoder's lower part a second time, under the same dropout masks, so that the main pass need not
// know of it.
class GuidedAlignment final : public LossTerm {
 public:
  explicit GuidedAlignment(const AlignmentOptions& options) : options_(options) {}

  void learn(const Transformer& model, const Activations& activations, const PackedPairs& pairs,
             float gradient_scale, const Tensor& loss) const override {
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
    loss.add_(ops::alignment_loss(with_query(query, key_value), attention.rule(context),
                                  options_.heads(model.architecture()), pairs.links,
                                  weight * gradient_scale, sums.query, sums.key),
              weight);
    const Tensor grad_input = attention.inputs_backward(
        sums.query.to(query.scalar_type()), grad_key_value.to(query.scalar_type()), context, tape);
    decoder.backward_from_cross_attention(layer, grad_input, context, tape);
    tape.require_empty();
  }

 private:
  AlignmentOptions options_;
};

std::vector<std::unique_ptr<const LossTerm>> make_terms(const ModelSpec& spec) {
  std::vector<std::unique_ptr<const LossTerm>> terms;
  if (spec.alignment.lambda_align > 0)
    terms.push_back(std::make_unique<GuidedAlignment>(spec.alignment));
  return terms;
}

}  // namespace

TrainingLoss::TrainingLoss(const Transformer& model)
    : model_(model), terms_(make_terms(model.spec())) {}

Tensor TrainingLoss::learn(const ops::Kernels& kernels, const PackedPairs& pairs,
                           const Regime& regime, const Objective& objective) const {
  Activations activations = model_.forward(kernels, pairs, regime);
  ops::Loss loss = ops::sharded_loss(
      kernels, std::exchange(activations.hidden, {}), pairs.labels, model_.generator(),
      {objective.smoothing, objective.gradient_scale, objective.shard_rows, objective.consistency,
       objective.is_short_of_memory});
  Tensor sums = loss.by_token.sum(0);

  // A gradient that is called final is sent to the other ranks at once. The terms add to the
  // decoder's gradients again, so with any term those are not final yet.
  model_.backward_decoder(activations, std::move(loss.gradient),
                          terms_.empty() ? objective.on_final : GradientsFinal());
  for (const auto& term : terms_) {
    term->learn(model_, activations, pairs, objective.gradient_scale, sums[ops::Loss::kSmoothed]);
  }
  model_.backward_encoder(activations, objective.on_final);
  return sums;
}

}  // namespace onmt
