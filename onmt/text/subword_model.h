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

// Segmenting takes some hundred bytes of memory for each byte of text, so longer text than this is
// segmented in parts.
inline constexpr std::size_t kSegmentedAtOnce = 16 << 10;

// Room for the pieces of a long text. Growing would hold two copies of them, whereas so large a
// block takes memory only where it is used.
inline void reserve_pieces(Tokens& pieces, std::size_t text_bytes) {
  if (text_bytes > kSegmentedAtOnce) pieces.reserve(2 * text_bytes);
}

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

  // Whether this piece has no text, and only says how the next is written.
  virtual bool modifies_next(std::string_view /*piece*/) const { return false; }
};

}  // namespace onmt
