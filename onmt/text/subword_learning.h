#pragma once

#include <optional>
#include <string>
#include <vector>

#include "onmt/text/words.h"

namespace onmt {

class OptionSet;

enum class SubwordNormalization { none, nfkc, nmt_nfkc, nfkc_cf, nmt_nfkc_cf };

// How a SentencePiece model is learnt. By default it gives any line back as it was, but for runs of
// spaces.
struct SentencePieceOptions {
  SubwordNormalization normalization = SubwordNormalization::none;
  std::optional<bool> byte_fallback;
  bool split_digits = false;
  Tokens symbols;

  void describe(OptionSet& option);
  bool operator==(const SentencePieceOptions&) const = default;
};

// Returns the bytes of a unigram model with `size` pieces, or fewer if the text has no more.
// `is_sample` says that the rest of the text may have characters which these sentences lack.
std::string learn_sentencepiece(const std::vector<std::string>& sentences, int size,
                                const SentencePieceOptions& options = {}, bool is_sample = false);

// Returns a subword-nmt file of up to `merges` merges, each of a pair that occurs at least twice.
std::string learn_bpe(const std::vector<std::string>& sentences, int merges);

}  // namespace onmt
