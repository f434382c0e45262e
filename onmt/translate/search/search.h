#pragma once

#include "onmt/translate/search/strategy.h"

namespace onmt {

// The search for one sentence: its rules edit each hypothesis's next token, and a strategy picks
// among them. Nothing here knows of other sentences, so a result cannot depend on its batch.
class Search {
 public:
  // Both must outlive the search.
  Search(const Request& request, const SearchRules& rules) : beam_{request, rules} {
    apply_rules();
  }

  const Beam& beam() const { return beam_; }
  bool done() const { return beam_.live.empty(); }

  // As a Strategy's, but a forced token is all that a step needs to see.
  std::int64_t tokens_wanted() const;
  std::int64_t tokens_wanted_at_first() const;
  std::vector<std::int64_t> cut_short(std::span<const Prediction> predictions) const;

  // Takes one prediction for each live hypothesis.
  void advance(std::span<const Prediction> predictions);

  // For how many steps the next hypotheses are simply the beam_size likeliest that `banned_at`
  // allows. Whoever finds those can skip `advance`, and give them to `extend` with the state of
  // each live hypothesis.
  std::int64_t plain_steps() const;
  TokenIds banned_at(std::int64_t step) const;
  void extend(std::span<const Candidate> picks, std::span<const StateId> states);

  // At most n_best, best first.
  std::vector<Hypothesis> results() &&;

 private:
  bool is_steered() const { return !beam_.request.terms.empty() && !beam_.forced_token(); }
  const Strategy& strategy() const;
  void apply_rules();
  void finish(Hypothesis hypothesis, std::int64_t length);

  Beam beam_;
};

}  // namespace onmt
