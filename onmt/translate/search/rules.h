#pragma once

#include <memory>
#include <optional>
#include <span>

#include "onmt/text/token.h"
#include "onmt/translate/search/search_options.h"

namespace onmt {

// What the rules do to one hypothesis's next token.
struct TokenEdits {
  struct Penalty {
    TokenId token;
    float factor;  // At least 1. See SearchOptions::penalises_logits().
  };

  TokenIds banned;
  std::vector<Penalty> penalties;
  TokenIds proposed;  // These are candidates even if they are not among the best.

  // The others can only demote a token. So the best k afterwards were among the best k + size()
  // before.
  std::int64_t size() const { return std::ssize(banned) + std::ssize(penalties); }
};

// A decoding rule. To add one, write its class in rules/, and its row in make_rules().
class Rule {
 public:
  virtual ~Rule() = default;

  // `tokens` is the hypothesis so far. The first `forced` of them were given.
  virtual void edit(std::span<const TokenId> tokens, std::int64_t forced,
                    TokenEdits& edits) const = 0;
};

// A rule that only bans, and by position alone. A GPU applies these without waiting for the host,
// so a search with any other kind of rule takes the general path.
class PositionalRule : public Rule {
 public:
  // `position` counts the tokens so far that were not given.
  virtual void ban(std::int64_t position, TokenIds& banned) const = 0;

  void edit(std::span<const TokenId> tokens, std::int64_t forced, TokenEdits& edits) const final {
    ban(std::ssize(tokens) - forced, edits.banned);
  }
};

// All that decides a job's search, besides its tokens. Jobs can share one.
struct SearchRules {
  // `may_repeat` are the ids of ignore_when_blocking.
  SearchRules(SearchOptions options, SpecialIds special_ids, TokenId vocabulary,
              const TokenIds& may_repeat = {});

  SearchOptions options;
  SpecialIds special_ids;
  TokenId vocabulary = 0;
  std::vector<std::shared_ptr<const Rule>> list;
  TokenIds removed;                 // The model takes these out of the distribution.
  std::int64_t unscored_steps = 0;  // A language tag is given, so its odds say nothing.
  bool forces_end = false;  // Transformers scores an end token at the length limit as certain.
  bool records_attention = false;  // Each hypothesis keeps the last layer's first head.

  // These tokens are never chosen, but keep their share of the probability.
  void ban(TokenIds tokens);

  // Whether the next hypotheses are always the likeliest that PositionalRules allow.
  bool is_plain_beam_search() const;
};

}  // namespace onmt
