#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "onmt/text/bpe.h"
#include "onmt/text/sentencepiece.h"

namespace onmt {

// The OpenNMT Tokenizer's settings that mean something in its mode `none`.
struct TokenizerSettings {
  bool joiner_annotate = false;
  bool spacer_annotate = false;
  bool no_substitution = false;
  std::string joiner = "￭";

  // Reads a Python dict literal and refuses, by name, what we lack. `key` names it in messages.
  static TokenizerSettings parse(std::string_view kwargs, std::string_view key);
};

// The OpenNMT Tokenizer in mode `none`: the subword model sees whole lines, less ｟placeholders｠.
class OnmtTokenizer final : public SubwordModel {
 public:
  OnmtTokenizer(TokenizerSettings settings, std::unique_ptr<const SentencePiece> model);
  OnmtTokenizer(TokenizerSettings settings, std::unique_ptr<const Bpe> model);

  Tokens encode(const Tokens& words, const Sampling& sampling) const override;
  std::string decode(const Tokens& pieces) const override;
  Tokens inventory() const override;

 private:
  enum class Gap { none, space, lone_spacer };

  struct Piece {
    std::string text;
    Gap before = Gap::none;
    bool starts_segment = false;
  };

  void cut(std::string text, const Sampling& sampling, const std::function<void(Piece)>& add) const;
  void annotate(Piece piece, Tokens& tokens) const;

  TokenizerSettings settings_;
  std::unique_ptr<const SentencePiece> sentencepiece_;
  std::unique_ptr<const Bpe> bpe_;
};

}  // namespace onmt
