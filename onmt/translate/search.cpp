#include "onmt/translate/search.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "onmt/base/random.h"

namespace onmt {
namespace {

bool contains(std::span<const TokenId> tokens, TokenId token) {
  return std::ranges::find(tokens, token) != tokens.end();
}

}  // namespace

Search::Search(const Request& request, const SearchRules& rules)
    : request_(request),
      rules_(rules),
      options_(rules.options),
      limit_(options_.step_limit(std::ssize(request.source), std::ssize(request.prefix))) {
  apply_rules();
}

std::optional<TokenId> Search::forced_token() const {
  return steps_ < std::ssize(request_.prefix) ? std::optional(request_.prefix[steps_])
                                              : std::nullopt;
}

void Search::apply_rules() {
  edits_.assign(live_.size(), {});
  if (forced_token()) return;
  for (std::size_t index = 0; index < live_.size(); ++index) {
    for (const auto& rule : rules_.list) {
      rule->edit(live_[index].tokens, std::ssize(request_.prefix), edits_[index]);
    }
    if (!is_steered()) continue;
    TokenEdits& edits = edits_[index];
    edits.proposed = TermProgress(request_.terms, live_[index].tokens).next_tokens;
    if (!edits.proposed.empty()) edits.banned.push_back(rules_.markers.end);
  }
}

TokenIds Search::banned_at(std::int64_t step) const {
  TokenIds banned;
  for (const auto& rule : rules_.list) {
    if (const auto* positional = dynamic_cast<const PositionalRule*>(rule.get())) {
      positional->ban(step - std::ssize(request_.prefix), banned);
    }
  }
  return banned;
}

std::int64_t Search::tokens_wanted() const {
  if (forced_token()) return 1;
  if (options_.random_sampling_topk < 0 || options_.random_sampling_topp > 0)
    return rules_.vocabulary;
  return with_room_for_edits(options_.samples() ? options_.random_sampling_topk
                                                : best_tokens_wanted());
}

// One more makes up for an end marker among them.
std::int64_t Search::best_tokens_wanted() const {
  return options_.beam_size + (options_.refills_beam() ? 1 : 0);
}

std::int64_t Search::with_room_for_edits(std::int64_t kept) const {
  std::int64_t most = 0;
  for (const TokenEdits& edits : edits_) most = std::max(most, edits.size());
  return std::min<std::int64_t>(kept + most, rules_.vocabulary);
}

std::int64_t Search::tokens_wanted_at_first() const {
  constexpr std::int64_t kShortList = 32;
  if (options_.samples() || forced_token()) return tokens_wanted();
  return with_room_for_edits(std::min(best_tokens_wanted(), kShortList));
}

// A list is long enough if its last token falls below the beam, since any further one would too.
std::vector<std::int64_t> Search::cut_short(std::span<const Prediction> predictions) const {
  std::vector<std::int64_t> parents;
  if (options_.samples() || is_steered() ||
      std::ssize(predictions.front().tokens) == tokens_wanted())
    return parents;
  const std::vector<Candidate> beam = best_candidates(predictions);
  const auto takes_a_place = [&](const Candidate& each) {
    return !options_.refills_beam() || each.token != rules_.markers.end;
  };
  const bool is_full = std::ranges::count_if(beam, takes_a_place) == options_.beam_size;
  for (std::int64_t parent = 0; parent < std::ssize(live_); ++parent) {
    const Hypothesis& hypothesis = live_[parent];
    const float penalty = options_.stepwise_penalty ? coverage_penalty(hypothesis) : 0;
    const float last = hypothesis.log_prob + predictions[parent].log_probs.back() - penalty;
    if (!is_full || last >= beam.back().rank) parents.push_back(parent);
  }
  return parents;
}

// Best first. A candidate's rank is its own token's log-probability.
std::vector<Search::Candidate> Search::allowed(int parent, const Prediction& prediction) const {
  const TokenEdits& edits = edits_[parent];
  const auto temperature =
      static_cast<float>(options_.samples() ? options_.random_sampling_temp : 1);
  const float shift = options_.penalises_logits() ? prediction.log_normalizer : 0;
  std::vector<Candidate> candidates;
  candidates.reserve(prediction.tokens.size());
  for (std::size_t index = 0; index < prediction.tokens.size(); ++index) {
    const auto token = static_cast<TokenId>(prediction.tokens[index]);
    if (contains(edits.banned, token)) continue;
    float log_prob = steps_ < rules_.unscored_steps ? 0 : prediction.log_probs[index];
    for (const TokenEdits::Penalty& penalty : edits.penalties) {
      if (penalty.token != token) continue;
      const float logit = log_prob + shift;
      log_prob = (logit > 0 ? logit / penalty.factor : logit * penalty.factor) - shift;
    }
    log_prob /= temperature;
    candidates.push_back({parent, token, live_[parent].log_prob + log_prob, log_prob});
  }
  if (!edits.penalties.empty())
    std::ranges::stable_sort(candidates, std::greater(), &Candidate::rank);
  // With every token banned, the only way on is to end.
  if (candidates.empty())
    candidates.push_back({parent, rules_.markers.end, live_[parent].log_prob, 0});
  return candidates;
}

std::vector<Search::Candidate> Search::best_candidates(
    std::span<const Prediction> predictions) const {
  std::vector<Candidate> all;
  for (int parent = 0; parent < std::ssize(live_); ++parent) {
    const float penalty = options_.stepwise_penalty ? coverage_penalty(live_[parent]) : 0;
    for (Candidate candidate : allowed(parent, predictions[parent])) {
      candidate.rank = candidate.log_prob - penalty;
      all.push_back(candidate);
    }
  }
  std::ranges::stable_sort(all, std::greater(), &Candidate::rank);
  const auto beam_end = all.begin() + std::min<std::int64_t>(std::ssize(all), options_.beam_size);
  std::vector<Candidate> best(all.begin(), beam_end);
  if (!options_.refills_beam()) return best;
  auto vacant = std::ranges::count(best, rules_.markers.end, &Candidate::token);
  for (auto next = beam_end; next != all.end() && vacant > 0; ++next) {
    if (next->token == rules_.markers.end) continue;
    best.push_back(*next);
    --vacant;
  }
  return best;
}

Search::Candidate Search::draw(std::vector<Candidate> candidates, double unlisted_mass,
                               int sample) const {
  const std::size_t top_k = options_.random_sampling_topk > 0 ? options_.random_sampling_topk : -1;
  if (options_.random_sampling_topp == 0) candidates.resize(std::min(candidates.size(), top_k));
  std::vector<double> mass;  // Cumulative.
  mass.reserve(candidates.size());
  double total = 0;
  for (const Candidate& candidate : candidates) {
    mass.push_back(total += std::exp(candidate.rank - candidates.front().rank));
  }
  if (options_.random_sampling_topp > 0) {
    const double nucleus = options_.random_sampling_topp * (total + unlisted_mass);
    const std::size_t size = std::ranges::lower_bound(mass, nucleus) - mass.begin() + 1;
    mass.resize(std::min({size, mass.size(), top_k}));
  }
  const double point =
      RandomStream(derive_key(request_.key, steps_, sample)).uniform() * mass.back();
  return candidates[std::ranges::lower_bound(mass, point) - mass.begin()];
}

// beam_size independent samples, which part ways at the first step that is not forced.
std::vector<Search::Candidate> Search::drawn_candidates(
    std::span<const Prediction> predictions) const {
  const int count = steps_ == std::ssize(request_.prefix) ? options_.beam_size : std::ssize(live_);
  std::vector<Candidate> drawn;
  drawn.reserve(count);
  for (int sample = 0; sample < count; ++sample) {
    const int parent = std::min<int>(sample, std::ssize(live_) - 1);
    const Prediction& prediction = predictions[parent];
    drawn.push_back(draw(allowed(parent, prediction), prediction.unlisted_mass, sample));
  }
  return drawn;
}

float Search::coverage_penalty(const Hypothesis& hypothesis) const {
  if (!options_.covers()) return 0;
  double penalty = 0;
  for (std::size_t position = 0; position < request_.source.size(); ++position) {
    double coverage = 0;
    for (const AttentionRow& row : hypothesis.attention) coverage += (*row)[position];
    penalty += options_.coverage_penalty == CoveragePenalty::wu
                   ? -std::log(std::clamp(coverage, 1e-30, 1.0))
                   : std::max(coverage - 1, 0.0);
  }
  return static_cast<float>(options_.beta * penalty);
}

std::int64_t Search::plain_steps() const {
  const bool fills_beam = options_.beam_size + std::ssize(banned_at(steps_)) <= rules_.vocabulary;
  if (is_steered()) return 0;
  return rules_.is_plain_beam_search() && fills_beam && !forced_token() ? limit_ - steps_ : 0;
}

void Search::advance(std::span<const Prediction> predictions) {
  std::vector<std::int32_t> cache_rows;
  for (std::size_t index = 0; index < live_.size(); ++index) {
    cache_rows.push_back(predictions[index].cache_row);
    if (predictions[index].attention)
      live_[index].attention.push_back(predictions[index].attention);
  }
  if (is_steered()) return extend(steered_candidates(predictions), cache_rows);
  extend(options_.samples() ? drawn_candidates(predictions) : best_candidates(predictions),
         cache_rows);
}

void Search::finish(Hypothesis hypothesis, std::int64_t length) {
  hypothesis.cache_rows = {};
  const float divisor = options_.length_divisor(length);
  hypothesis.score = hypothesis.log_prob / divisor -
                     coverage_penalty(hypothesis) / (options_.stepwise_penalty ? divisor : 1);
  finished_.push_back(std::move(hypothesis));
}

bool Search::is_settled(const Candidate& best_pick) const {
  if (options_.samples() || live_.empty()) return false;
  if (is_steered()) return is_settled_with_terms();
  // OpenNMT-py stops once a step's best pick is an ending and enough have ended.
  if (!options_.refills_beam())
    return best_pick.token == rules_.markers.end && std::ssize(finished_) >= options_.n_best;

  // Transformers stops once a beam's worth have ended, and the best live one cannot beat them all.
  if (std::ssize(finished_) < options_.beam_size) return false;
  if (options_.beam_stop == BeamStop::early) return true;
  const bool may_grow = options_.beam_stop == BeamStop::never && options_.alpha > 0;
  const std::int64_t length = may_grow ? limit_ + (rules_.forces_end ? 1 : 0) : steps_;
  const float hope = live_.front().log_prob / options_.length_divisor(length);
  return std::ranges::count_if(finished_, [&](const Hypothesis& each) {
           return each.score >= hope;
         }) >= options_.beam_size;
}

void Search::extend(std::span<const Candidate> picks, std::span<const std::int32_t> cache_rows) {
  for (std::size_t index = 0; index < live_.size(); ++index)
    live_[index].cache_rows.push_back(cache_rows[index]);
  ++steps_;

  const bool ends_by_force = options_.refills_beam() && rules_.forces_end;
  std::vector<Hypothesis> next;
  for (const Candidate& pick : picks) {
    Hypothesis hypothesis = live_[pick.parent];
    hypothesis.log_prob = pick.log_prob;
    const bool ends = pick.token == rules_.markers.end;
    if (!ends) hypothesis.tokens.push_back(pick.token);
    hypothesis.cut = !ends && steps_ >= limit_;
    if (!ends && (!hypothesis.cut || ends_by_force)) {
      next.push_back(std::move(hypothesis));
    } else if (&pick - picks.data() < options_.beam_size) {  // The others only refill the beam.
      finish(std::move(hypothesis), steps_);
    }
  }
  live_ = std::move(next);
  if (is_settled(picks.front())) live_.clear();
  if (steps_ >= limit_) {
    for (Hypothesis& hypothesis : std::exchange(live_, {}))
      finish(std::move(hypothesis), steps_ + 1);
  }
  apply_rules();
}

std::vector<Hypothesis> Search::results() && {
  std::ranges::stable_sort(finished_, std::greater(), &Hypothesis::score);
  // One that met the length limit may lack a term.
  if (is_steered()) std::ranges::stable_sort(finished_, {}, &Hypothesis::cut);
  finished_.resize(std::min<std::size_t>(finished_.size(), options_.n_best));
  return std::move(finished_);
}

}  // namespace onmt
