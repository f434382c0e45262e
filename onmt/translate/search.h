#pragma once

#include <memory>
#include <optional>
#include <span>

#include "onmt/translate/rules.h"
#include "onmt/translate/terms.h"

namespace onmt {

struct Request {
  TokenIds source;          // Not empty.
  TokenIds prefix;          // What the translation must start with.
  std::uint64_t key = 0;    // Of its random draws.
  std::vector<Term> terms;  // What the translation must hold. Each has a spelling.
};

// How much one target token attended to each source token.
using AttentionRow = std::shared_ptr<const std::vector<float>>;

struct Hypothesis {
  TokenIds tokens;  // Without the end marker.
  float log_prob = 0;
  float score = 0;                       // With its penalties; set when it is finished.
  bool cut = false;                      // It met the length limit, and has no end marker.
  std::vector<AttentionRow> attention;   // One row a step, if any was given.
  std::vector<std::int32_t> cache_rows;  // Where its steps' keys and values lie.
};

// What the model says of one live hypothesis.
struct Prediction {
  std::span<const float> log_probs;  // The best tokens' or, while one is forced, that token's.
  std::span<const std::int64_t> tokens;
  std::int32_t cache_row = 0;
  AttentionRow attention;
  // For nucleus sampling: the allowed tokens that are not listed, as a multiple of the best one's
  // probability at the sampling temperature.
  double unlisted_mass = 0;
  float log_normalizer = 0;  // Logit less log-probability; only where logits are penalised.
  std::vector<float> proposed_log_probs;  // For TokenEdits::proposed.
};

// Beam search or sampling for one sentence. Nothing here knows of other sentences, so a result
// cannot depend on its batch.
class Search {
 public:
  struct Candidate {
    int parent;  // Among the live hypotheses.
    TokenId token;
    float log_prob;  // Of the whole hypothesis.
    float rank = 0;
  };

  // Both must outlive the search.
  Search(const Request& request, const SearchRules& rules);

  const std::vector<Hypothesis>& live() const { return live_; }
  std::int64_t steps() const { return steps_; }
  std::int64_t step_limit() const { return limit_; }
  bool done() const { return live_.empty(); }

  // For the next step: the token that it must take, or how many of the best it needs to see.
  std::optional<TokenId> forced_token() const;
  std::int64_t tokens_wanted() const;

  // What the rules do after a live hypothesis, and what the positional ones ban at any step.
  const TokenEdits& edits(std::size_t hypothesis) const { return edits_[hypothesis]; }
  TokenIds banned_at(std::int64_t step) const;

  // A wide beam takes few tokens from most hypotheses. So predictions may first list this many, and
  // only those that are then found to be cut short need all of `tokens_wanted`.
  std::int64_t tokens_wanted_at_first() const;
  std::vector<std::int64_t> cut_short(std::span<const Prediction> predictions) const;

  // Takes one prediction for each live hypothesis.
  void advance(std::span<const Prediction> predictions);

  // For how many steps the next hypotheses are simply the beam_size likeliest that `banned_at`
  // allows. Whoever finds those can skip `advance`, and give them to `extend` with the cache row of
  // each live hypothesis.
  std::int64_t plain_steps() const;
  void extend(std::span<const Candidate> picks, std::span<const std::int32_t> cache_rows);

  // At most n_best, best first.
  std::vector<Hypothesis> results() &&;

 private:
  bool is_steered() const { return !request_.terms.empty() && !forced_token(); }
  void apply_rules();
  void finish(Hypothesis hypothesis, std::int64_t length);
  bool is_settled(const Candidate& best_pick) const;
  std::int64_t best_tokens_wanted() const;
  std::int64_t with_room_for_edits(std::int64_t kept) const;
  std::vector<Candidate> allowed(int parent, const Prediction& prediction) const;
  std::vector<Candidate> best_candidates(std::span<const Prediction> predictions) const;
  std::vector<Candidate> steered_candidates(std::span<const Prediction> predictions) const;
  bool is_settled_with_terms() const;
  std::vector<Candidate> drawn_candidates(std::span<const Prediction> predictions) const;
  Candidate draw(std::vector<Candidate> candidates, double unlisted_mass, int sample) const;
  float coverage_penalty(const Hypothesis& hypothesis) const;

  const Request& request_;
  const SearchRules& rules_;
  const SearchOptions& options_;
  std::int64_t limit_;
  std::int64_t steps_ = 0;
  std::vector<Hypothesis> live_{1};
  std::vector<TokenEdits> edits_;  // One for each live hypothesis.
  std::vector<Hypothesis> finished_;
};

}  // namespace onmt
