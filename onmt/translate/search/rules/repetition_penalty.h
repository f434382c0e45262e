#pragma once

#include "onmt/translate/search/rules.h"

namespace onmt {

// Keskar et al. 2019: a token that the hypothesis holds is penalised once, however often it occurs.
class RepetitionPenalty final : public Rule {
 public:
  RepetitionPenalty(double factor, std::optional<TokenId> start)
      : factor_(static_cast<float>(factor)), start_(start) {}

  void edit(std::span<const TokenId> tokens, std::int64_t /*forced*/,
            TokenEdits& edits) const override {
    if (start_) edits.penalties.push_back({*start_, factor_});
    for (auto token = tokens.begin(); token != tokens.end(); ++token) {
      if (*token != start_ && std::find(tokens.begin(), token, *token) == token)
        edits.penalties.push_back({*token, factor_});
    }
  }

 private:
  float factor_;
  std::optional<TokenId> start_;  // Transformers counts the start token as held.
};

}  // namespace onmt
