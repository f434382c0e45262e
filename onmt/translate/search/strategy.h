#pragma once

#include "onmt/translate/search/beam.h"

namespace onmt {

// How a search picks its next hypotheses, and when it stops. It has no state. To add one, write its
// class in strategies/, and its row in Search::strategy().
class Strategy {
 public:
  using Predictions = std::span<const Prediction>;  // One for each live hypothesis.

  virtual ~Strategy() = default;

  // How many of each hypothesis's best tokens it needs to see.
  virtual std::int64_t tokens_wanted(const Beam& beam) const = 0;

  // A wide beam takes few tokens from most hypotheses. So predictions may first list this many, and
  // only those that are then found to be cut short need all of `tokens_wanted`.
  virtual std::int64_t tokens_wanted_at_first(const Beam& beam) const {
    return tokens_wanted(beam);
  }
  virtual std::vector<std::int64_t> cut_short(const Beam& /*beam*/,
                                              Predictions /*predictions*/) const {
    return {};
  }

  // Adds to what the rules have done to a hypothesis's next token.
  virtual void edit(const Beam& /*beam*/, const Hypothesis& /*hypothesis*/,
                    TokenEdits& /*edits*/) const {}

  virtual std::vector<Candidate> pick(const Beam& beam, Predictions predictions) const = 0;

  // Whether the live hypotheses can be dropped.
  virtual bool is_settled(const Beam& /*beam*/, const Candidate& /*best_pick*/) const {
    return false;
  }
};

}  // namespace onmt
