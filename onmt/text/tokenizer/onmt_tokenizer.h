#pragma once

#include <memory>
#include <string>

#include "onmt/text/bpe.h"
#include "onmt/text/sentencepiece.h"
#include "onmt/text/tokenizer/settings.h"
#include "onmt/text/tokenizer/unit.h"

namespace onmt {

// The OpenNMT Tokenizer. It splits a line into units, lowers their case if asked, cuts them into
// subwords, and then writes the joiners, spacers and case markup that let all this be undone.
class OnmtTokenizer final : public SubwordModel {
 public:
  explicit OnmtTokenizer(TokenizerSettings settings) : settings_(std::move(settings)) {}
  OnmtTokenizer(TokenizerSettings settings, std::unique_ptr<const SentencePiece> model);
  OnmtTokenizer(TokenizerSettings settings, std::unique_ptr<const Bpe> model);

  Tokens encode(const Tokens& words, const Sampling& sampling) const override;
  std::string decode(const Tokens& pieces) const override;
  Tokens inventory() const override;
  bool modifies_next(std::string_view piece) const override;

  // What a subword model would be given of this line, and so what one should be learnt from.
  Tokens words_in(std::string_view line) const;

 private:
  Units units_in(std::string_view line) const;
  void append_subwords(Unit word, const Sampling& sampling, Units& pieces) const;
  void append_merged(const Unit& word, const Sampling& sampling, Units& pieces) const;
  void append_sentence_pieces(const Unit& word, const Sampling& sampling, Units& pieces) const;
  Tokens annotate(Units units) const;
  void append_decoded(std::string_view piece, Casing casing, std::string& text) const;

  TokenizerSettings settings_;
  std::unique_ptr<const SentencePiece> sentencepiece_;
  std::unique_ptr<const Bpe> bpe_;
};

}  // namespace onmt
