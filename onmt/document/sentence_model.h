#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "onmt/base/error.h"
#include "onmt/base/text_range.h"
#include "onmt/document/notice.h"
#include "onmt/text/sides.h"
#include "onmt/text/spelling.h"
#include "onmt/text/text_unit.h"

namespace onmt {

// A sentence's tokens and attention, which only the engine's callers look into.
struct Decoded;

// A translation of a sentence, a passage or a document.
struct ScoredText {
  std::string text;
  float score = 0;
  Notices notices;
  std::vector<std::shared_ptr<const Decoded>> sentences;  // If the model keeps them.

  bool is_cut() const { return std::ranges::count(notices, Notice::Kind::cut, &Notice::kind) > 0; }
};

// From one to n_best translations, best first.
using Ranked = std::vector<ScoredText>;

// All that the pipeline needs of a translation model.
class SentenceModel {
 public:
  // How a line is to be read. All its sentences share one.
  struct Reading {
    TextUnit unit = TextUnit::sentence;
    std::string lead;              // The line's own tag or prompt, which goes before each sentence.
    Sided<std::string> languages;  // BCP 47; empty if unknown.
    bool is_verbatim = true;
    Notices notices;

    // Whether letters that the vocabulary lacks are replaced for the model, and restored after it.
    bool mends_spelling() const { return !is_verbatim && unit != TextUnit::tokens; }
  };

  struct Source {
    std::string_view text;
    const Reading* reading = nullptr;
    Location at;
    std::int64_t key = 0;            // Tells its random draws from those of other sentences.
    std::vector<std::string> terms;  // The search is steered to these.
    std::string_view prefix;         // What the translation must start with.
  };

  struct Worded {
    std::string_view text;
    std::vector<TextRange> words;  // From left to right.
  };

  // A sentence and a translation of it.
  struct Bitext {
    Sided<Worded> sides;
    const Reading* reading = nullptr;
  };

  // [target words][source words]: how much each attends to each. Rows need not sum to 1. It is
  // empty if the pair has no tokens, or does not fit in memory.
  using Attention = std::vector<std::vector<float>>;

  virtual ~SentenceModel() = default;

  // Its `lead` is a start of the line.
  virtual Reading reading_of(std::string_view line) const = 0;

  virtual const Spelling& source_spelling() const = 0;

  // Whether the model was trained to read this tag as one token.
  virtual bool has_tag(std::string_view tag) const = 0;

  // Whether the text is short enough to be translated well, as a unit of this kind.
  virtual bool fits(std::string_view text, TextUnit unit) const = 0;

  // Calls `on_end` on this thread with each source's index and translations, as soon as it has
  // them. A source without text has one that is empty.
  using OnEnd = std::function<void(std::size_t, Ranked)>;
  virtual void translate(std::span<const Source> sources, const OnEnd& on_end) = 0;

  virtual std::vector<Attention> align(std::span<const Bitext> pairs) = 0;

  // The log-probability of each target. The words are not needed.
  virtual std::vector<double> score(std::span<const Bitext> pairs) = 0;
};

}  // namespace onmt
