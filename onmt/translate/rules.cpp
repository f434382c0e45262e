#include "onmt/translate/rules.h"

#include <algorithm>
#include <optional>

namespace onmt {
namespace {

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
  std::optional<TokenId> start_;  // Transformers counts the start marker as held.
};

std::vector<std::shared_ptr<const Rule>> make_rules(const SearchOptions& options,
                                                    const Markers& markers,
                                                    const TokenIds& may_repeat) {
  std::vector<std::shared_ptr<const Rule>> rules;
  const auto add_if = [&]<class Kind>(bool wanted, Kind rule) {
    if (wanted) rules.push_back(std::make_shared<Kind>(std::move(rule)));
  };
  add_if(options.ban_unk_token, BanTokens({markers.unknown}));
  add_if(options.min_length > 0, MinLength(options.min_length, markers.end));
  add_if(options.block_ngram_repeat > 0, BlockNgramRepeat(options.block_ngram_repeat, may_repeat));
  add_if(options.repetition_penalty > 1,
         RepetitionPenalty(options.repetition_penalty, options.beam_rule == BeamRule::transformers
                                                           ? std::optional(markers.start)
                                                           : std::nullopt));
  return rules;
}

}  // namespace

SearchRules::SearchRules(SearchOptions options, Markers markers, TokenId vocabulary,
                         const TokenIds& may_repeat)
    : options(std::move(options)),
      markers(markers),
      vocabulary(vocabulary),
      list(make_rules(this->options, markers, may_repeat)),
      records_attention(this->options.covers()) {}

void SearchRules::ban(TokenIds tokens) {
  list.push_back(std::make_shared<BanTokens>(std::move(tokens)));
}

bool SearchRules::is_plain_beam_search() const {
  const auto is_positional = [](const std::shared_ptr<const Rule>& rule) {
    return dynamic_cast<const PositionalRule*>(rule.get()) != nullptr;
  };
  return !options.samples() && !options.refills_beam() && !records_attention &&
         std::ranges::all_of(list, is_positional);
}

}  // namespace onmt
