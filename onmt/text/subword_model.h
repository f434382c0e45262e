#pragma once

#include <optional>

#include "onmt/base/random.h"
#include "onmt/text/words.h"

namespace onmt {

// How to vary a segmentation. Without a random stream, the best one is taken.
struct Sampling {
  int nbest = 1;     // SentencePiece draws among this many; -1 is all, and 0 or 1 is no sampling.
  double alpha = 0;  // Smoothing for a unigram model; the dropout rate for merges.
  RandomStream* random = nullptr;
};

// If present, the only pieces that a subword model may produce, single characters aside.
using AllowedPieces = std::optional<Tokens>;

// Cuts words into pieces and puts them together again. Threads can share one.
class SubwordModel {
 public:
  virtual ~SubwordModel() = default;

  virtual Tokens encode(const Tokens& words, const Sampling& sampling) const = 0;
  virtual std::string decode(const Tokens& pieces) const = 0;

  // The pieces that a vocabulary for this model must cover; empty if it has no closed set.
  virtual Tokens inventory() const { return {}; }
};

}  // namespace onmt
