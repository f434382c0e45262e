#pragma once

#include "onmt/translate/search/rules.h"

namespace onmt {

class BanTokens final : public PositionalRule {
 public:
  explicit BanTokens(TokenIds tokens) : tokens_(std::move(tokens)) {}

  void ban(std::int64_t /*position*/, TokenIds& banned) const override {
    banned.insert(banned.end(), tokens_.begin(), tokens_.end());
  }

 private:
  TokenIds tokens_;
};

class MinLength final : public PositionalRule {
 public:
  MinLength(int length, TokenId end) : length_(length), end_(end) {}

  void ban(std::int64_t position, TokenIds& banned) const override {
    if (position < length_) banned.push_back(end_);
  }

 private:
  int length_;
  TokenId end_;
};

}  // namespace onmt
