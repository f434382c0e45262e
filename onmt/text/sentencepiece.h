#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "onmt/text/subword_model.h"

namespace sentencepiece {
class SentencePieceProcessor;
}

namespace onmt {

// SentencePiece's sign for the space before a word.
inline constexpr std::string_view kSpacer = "▁";

// The library's own sampling draws from a generator that is seeded once per thread, so it cannot
// give each example its own stream. The library segments, and the drawing is done here.
class SentencePiece final : public SubwordModel {
 public:
  // `name` stands for the model in messages.
  SentencePiece(std::string_view model, const std::string& name, const AllowedPieces& allowed = {});
  ~SentencePiece() override;

  Tokens encode(const Tokens& words, const Sampling& sampling) const override;
  std::string decode(const Tokens& pieces) const override;
  Tokens inventory() const override;

  // What a piece such as <0xE7> stands for, in a model with byte fallback.
  std::optional<char> byte_of(std::string_view piece) const;

 private:
  Tokens encode_part(std::string_view text, const Sampling& sampling) const;
  std::optional<double> score(std::string_view piece) const;
  bool may_be_recut(const std::string& piece) const;
  Tokens draw_from_nbest(std::string_view text, const Sampling& sampling) const;
  std::vector<std::string_view> draw_from_lattice(std::string_view text,
                                                  const Sampling& sampling) const;
  std::vector<std::string_view> merge_with_dropout(std::string_view text,
                                                   const Sampling& sampling) const;

  std::unique_ptr<sentencepiece::SentencePieceProcessor> processor_;
  bool is_unigram_ = true;
  StringMap<double> scores_;  // Of the pieces that stand for their own text.
  StringMap<char> bytes_;
  std::size_t longest_piece_ = 0;
};

}  // namespace onmt
