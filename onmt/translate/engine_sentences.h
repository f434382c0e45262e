#pragma once

#include "onmt/document/sentence_model.h"
#include "onmt/translate/engine.h"
#include "onmt/translate/lost_characters.h"

namespace onmt {

// An engine as documents see it, for one caller. The batcher may have others.
class EngineSentences final : public SentenceModel {
 public:
  // Once `stop` is requested, the calls throw Cancelled.
  EngineSentences(const Engine& engine, Batcher& batcher, Direction direction,
                  std::stop_token stop = {});

  bool fits(std::string_view sentence) const override;
  std::vector<std::vector<ScoredText>> translate(std::span<const Source> sources) override;
  std::vector<Attention> align(std::span<const Sided<Worded>> pairs) override;

  // Called on the caller's thread, a few times a second while it waits, with how many more
  // sentences have ended. It may throw.
  std::function<void(std::int64_t)> on_progress;

  bool replaces_unknown = false;  // As replace_unk does. The direction must record attention.

  const LostCharacters& lost_characters() const { return lost_; }
  std::int64_t sentences() const { return sentences_; }
  std::int64_t tokens() const { return tokens_; }  // Of their best translations.

 private:
  std::vector<std::vector<ScoredText>> translate_together(std::span<const Source> sources);
  Encoded bounded(Encoded encoded) const;
  std::string text_of(const Hypothesis& hypothesis, std::string_view source) const;

  const Weights& weights_;
  Batcher& batcher_;
  Direction direction_;
  std::stop_token stop_;
  LostCharacters lost_;
  std::int64_t sentences_ = 0;
  std::int64_t tokens_ = 0;
};

}  // namespace onmt
