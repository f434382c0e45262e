#pragma once

#include <span>
#include <string>

#include "onmt/text/text_codec.h"

namespace onmt {

// A term that a translation must hold, in each of the ways in which the model can spell it.
struct Term {
  // None if the vocabulary lacks one of its characters.
  static Term spell(const std::string& text, const TextCodec& codec);

  std::vector<TokenIds> spellings;
};

// How far a hypothesis has come with its terms.
struct TermProgress {
  TermProgress(std::span<const Term> terms, std::span<const TokenId> tokens);

  // The tokens that would start a missing term, or go on with one.
  TokenIds next_tokens;

  // Each term that it holds counts 1, and one that it is in the middle of counts the share so far.
  float amount = 0;
};

}  // namespace onmt
