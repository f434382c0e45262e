#pragma once

#include <optional>

#include "onmt/document/passage.h"
#include "onmt/document/protection.h"
#include "onmt/document/sentence_model.h"

namespace onmt {

// Something that was lifted out of a text: an element with all that it holds, or a point.
struct Mark {
  TextRange range;
  Fragment first;
  std::optional<Fragment> last;  // An element's closing tag.
  std::vector<Mark> children;
};

// A protected span or an object, and the word that the model reads in its place.
struct Substitute {
  TextRange range;  // Of the stand-in.
  Fragment fragment;
  bool is_positional = false;

  // A name stands for itself, and the model reads and may copy it in this plain spelling.
  std::string plain_name = {};
};

// A passage as the model sees it. All ranges are of `text`.
struct PlainText {
  // Given a model, it also lifts out all that is no word to that model.
  PlainText(const Passage& passage, const Protection& protection, const Regex* placeholders,
            const SentenceModel* guarded);

  std::string text;
  std::vector<Mark> marks;
  std::vector<Substitute> substitutes;  // From left to right, as are the next four.
  std::vector<std::size_t> boundaries;  // Where any mark starts or ends.
  std::vector<std::size_t> anchors;     // Those of them that must follow their words.
  std::vector<std::size_t> separators;
  std::vector<std::size_t> added_spaces;  // They keep a stand-in apart from digits beside it.
};

}  // namespace onmt
