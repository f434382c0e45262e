#pragma once

#include <span>
#include <string>
#include <vector>

#include "onmt/base/error.h"
#include "onmt/base/text_range.h"
#include "onmt/text/sides.h"

namespace onmt {

struct ScoredText {
  std::string text;
  float score = 0;
  bool cut = false;  // The source or the translation met its length limit.
};

// All that documents need of a translation model.
class SentenceModel {
 public:
  struct Source {
    std::string_view text;
    Location at;
    std::int64_t key = 0;            // Tells its random draws from those of other sentences.
    std::vector<std::string> terms;  // The search is steered to these.
    std::string_view prefix;         // What the translation must start with.
  };

  struct Worded {
    std::string_view text;
    std::vector<TextRange> words;  // From left to right.
  };

  // [target words][source words]: how much each attends to each. Rows need not sum to 1.
  using Attention = std::vector<std::vector<float>>;

  virtual ~SentenceModel() = default;

  // Whether the sentence is short enough to be translated well.
  virtual bool fits(std::string_view sentence) const = 0;

  // For each, at least one translation, best first. A source without text has an empty one.
  virtual std::vector<std::vector<ScoredText>> translate(std::span<const Source> sources) = 0;

  virtual std::vector<Attention> align(std::span<const Sided<Worded>> pairs) = 0;
};

}  // namespace onmt
