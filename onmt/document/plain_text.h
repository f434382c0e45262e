#pragma once

#include <optional>

#include "onmt/document/passage.h"
#include "onmt/document/protection.h"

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
};

// A passage as the model sees it. All ranges are of `text`.
struct PlainText {
  PlainText(const Passage& passage, const Protection& protection);

  std::string text;
  std::vector<Mark> marks;
  std::vector<Substitute> substitutes;  // From left to right, as are the next three.
  std::vector<std::size_t> boundaries;  // Where any mark starts or ends.
  std::vector<std::size_t> anchors;     // Those of them that must follow their words.
  std::vector<std::size_t> separators;
};

}  // namespace onmt
