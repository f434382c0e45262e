#pragma once

#include <string>
#include <string_view>

#include "onmt/text/subword_model.h"

namespace onmt {

inline constexpr std::string_view kEndOfWord = "</w>";

// Byte-pair encoding with a subword-nmt merge file: "lower" becomes "low@@ er".
class Bpe final : public SubwordModel {
 public:
  // What the vocabulary's entries have before a word's first piece, and after its last.
  struct Edges {
    std::string_view before;
    std::string_view after;
  };

  // `name` stands for the merges in messages. `marker` ends every piece but a word's last.
  // With `as_tokenizer`, it merges as the OpenNMT Tokenizer does: it starts from letters with their
  // combining marks, and knows a merge by its result alone.
  Bpe(std::string_view merges, const std::string& name, const AllowedPieces& allowed = {},
      std::string marker = "@@", const Tokens& whole_words = {}, bool as_tokenizer = false);

  Tokens encode(const Tokens& words, const Sampling& sampling) const override;
  std::string decode(const Tokens& pieces) const override;

  // One word's pieces, without markers.
  Tokens split(std::string_view word, const Sampling& sampling, const Edges& edges = {}) const;

 private:
  void append_word(std::string_view word, const Sampling& sampling, const Edges& edges,
                   Tokens& pieces) const;
  void append_part(std::string_view part, bool ends_word, const Sampling& sampling,
                   const Edges& edges, Tokens& pieces) const;

  // Undoes merges until every part is allowed or is a single character.
  void append_allowed(std::string_view symbol, bool ends_word, Edges edges, Tokens& pieces) const;

  std::string marker_;
  StringSet whole_words_;
  bool as_tokenizer_;
  bool end_is_a_symbol_ = true;        // As in version 0.1; later it is part of the last letter.
  StringMap<int> ranks_;               // By "left right", or as_tokenizer by "leftright".
  StringMap<std::size_t> left_bytes_;  // Where each merged symbol was joined.
  std::optional<StringSet> allowed_;
};

}  // namespace onmt
