#include "onmt/translate/search/beam.h"

#include <cmath>

namespace onmt {

std::vector<Candidate> Beam::allowed(int parent, const Prediction& prediction) const {
  const TokenEdits& own = edits[parent];
  const auto temperature = static_cast<float>(options.samples() ? options.random_sampling_temp : 1);
  const float shift = options.penalises_logits() ? prediction.log_normalizer : 0;
  std::vector<Candidate> candidates;
  candidates.reserve(prediction.tokens.size());
  for (std::size_t index = 0; index < prediction.tokens.size(); ++index) {
    const auto token = static_cast<TokenId>(prediction.tokens[index]);
    if (std::ranges::find(own.banned, token) != own.banned.end()) continue;
    float log_prob = steps < rules.unscored_steps ? 0 : prediction.log_probs[index];
    for (const TokenEdits::Penalty& penalty : own.penalties) {
      if (penalty.token != token) continue;
      const float logit = log_prob + shift;
      log_prob = (logit > 0 ? logit / penalty.factor : logit * penalty.factor) - shift;
    }
    log_prob /= temperature;
    candidates.push_back({parent, token, live[parent].log_prob + log_prob, log_prob});
  }
  if (!own.penalties.empty())
    std::ranges::stable_sort(candidates, std::greater(), &Candidate::rank);
  // With every token banned, the only way on is to end.
  if (candidates.empty())
    candidates.push_back({parent, rules.special_ids.end, live[parent].log_prob, 0});
  return candidates;
}

std::int64_t Beam::with_room_for_edits(std::int64_t kept) const {
  std::int64_t most = 0;
  for (const TokenEdits& own : edits) most = std::max(most, own.size());
  return std::min<std::int64_t>(kept + most, rules.vocabulary);
}

float Beam::coverage_penalty(const Hypothesis& hypothesis) const {
  if (!options.covers()) return 0;
  double penalty = 0;
  for (std::size_t position = 0; position < request.source.size(); ++position) {
    double coverage = 0;
    for (const AttentionRow& row : hypothesis.attention) coverage += (*row)[position];
    penalty += options.coverage_penalty == CoveragePenalty::wu
                   ? -std::log(std::clamp(coverage, 1e-30, 1.0))
                   : std::max(coverage - 1, 0.0);
  }
  return static_cast<float>(options.beta * penalty);
}

}  // namespace onmt
