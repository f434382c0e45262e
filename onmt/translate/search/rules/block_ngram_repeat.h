#pragma once

#include "onmt/translate/search/rules.h"

namespace onmt {

// Bans each token that would complete an n-gram that the hypothesis already holds.
class BlockNgramRepeat final : public Rule {
 public:
  BlockNgramRepeat(std::size_t n, TokenIds may_repeat)
      : n_(n), may_repeat_(std::move(may_repeat)) {}

  void edit(std::span<const TokenId> tokens, std::int64_t /*forced*/,
            TokenEdits& edits) const override {
    for (std::size_t start = 0; start + n_ <= tokens.size(); ++start) {
      const auto ngram = tokens.subspan(start, n_);
      if (std::ranges::equal(ngram.first(n_ - 1), tokens.last(n_ - 1)) &&
          std::ranges::find_first_of(ngram, may_repeat_) == ngram.end()) {
        edits.banned.push_back(ngram.back());
      }
    }
  }

 private:
  std::size_t n_;
  TokenIds may_repeat_;
};

}  // namespace onmt
