#include "onmt/train/loss.h"

#include "onmt/train/terms/consistency_term.h"
#include "onmt/train/terms/guided_alignment.h"

namespace onmt {
namespace {

TrainingLoss::Terms make_terms(const ModelSpec& spec, const ConsistencyOptions& consistency) {
  TrainingLoss::Terms terms;
  if (const auto weights = consistency.loss())
    terms.push_back(std::make_unique<ConsistencyTerm>(*weights));
  if (spec.alignment.lambda_align > 0)
    terms.push_back(std::make_unique<GuidedAlignment>(spec.alignment));
  return terms;
}

}  // namespace

TrainingLoss::TrainingLoss(const Transformer& model, const ConsistencyOptions& consistency)
    : TrainingLoss(model, make_terms(model.spec(), consistency)) {}

Tensor TrainingLoss::learn(const ops::Kernels& kernels, const PackedPairs& pairs,
                           const TrainingMode& mode, const Objective& objective) const {
  const Tensor values = at::zeros({std::ssize(terms_)}, pairs.labels.options().dtype(at::kFloat));
  const auto inputs_of = [&](std::int64_t term) {
    return TermInputs{kernels, model_, pairs, objective, values[term]};
  };
  // Each term wraps those before it.
  const auto on_logits = [&](const ops::LogitShard& shard, ops::ShardLoss rest) {
    for (std::int64_t term = 0; term < std::ssize(terms_); ++term)
      rest = [&, term, rest](const ops::LogitShard& own) {
        return terms_[term]->on_logits(inputs_of(term), own, rest);
      };
    return rest(shard);
  };

  Activations activations = model_.forward(kernels, pairs, mode);
  ops::Loss loss = ops::sharded_loss(
      kernels, std::exchange(activations.hidden, {}), pairs.labels, model_.generator(),
      {objective.smoothing, objective.gradient_scale, objective.shard_rows,
       objective.is_short_of_memory, on_logits});
  const Tensor sums = loss.by_token.sum(0);

  // A gradient that is called final is sent to the other ranks at once.
  const bool is_final = std::ranges::none_of(terms_, &LossTerm::revisits_decoder);
  model_.backward_decoder(activations, std::move(loss.gradient),
                          is_final ? objective.on_final : GradientsFinal());
  for (std::int64_t term = 0; term < std::ssize(terms_); ++term)
    terms_[term]->after_decoder(inputs_of(term), activations);
  model_.backward_encoder(activations, objective.on_final);
  return terms_.empty() ? sums : at::cat({sums, values});
}

}  // namespace onmt
