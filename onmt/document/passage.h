#pragma once

#include <string>
#include <vector>

#include "onmt/base/text_range.h"

namespace onmt {

// Text, or a bit of markup within it.
struct Fragment {
  enum class Kind {
    text,
    verbatim,  // Text that no model wrote: a protected span.
    open,      // These two come in pairs, which nest.
    close,
    point,      // Markup between words, such as <img>.
    object,     // Markup that is a word of its sentence, such as <code>ls</code>.
    separator,  // A point that ends a sentence, such as <br>.
    wrap,       // A point that only shares out the words, such as the end of a subtitle's line.
  };

  static Fragment of_text(std::string text) { return {Kind::text, std::move(text)}; }
  static Fragment of_markup(Kind kind, TextRange markup) { return {kind, {}, markup}; }

  bool is_text() const { return kind == Kind::text || kind == Kind::verbatim; }
  bool operator==(const Fragment&) const = default;

  Kind kind = Kind::text;
  std::string text;  // Not escaped.
  // Where the markup lies in what was read. A tag that was found within text has its `text`
  // instead.
  TextRange markup;
  std::string number = {};  // What the model reads for an object that is a count.
};

// A paragraph, a heading or a cell: what is translated together. Its translation has each fragment
// of its markup exactly once.
using Passage = std::vector<Fragment>;

inline std::size_t text_bytes(const Passage& passage) {
  std::size_t bytes = 0;
  for (const Fragment& fragment : passage) bytes += fragment.text.size();
  return bytes;
}

// Joins it to the text before it, if both are text.
inline void append(Passage& passage, Fragment fragment) {
  if (fragment.kind == Fragment::Kind::text && !passage.empty() &&
      passage.back().kind == fragment.kind) {
    passage.back().text += fragment.text;
  } else {
    passage.push_back(std::move(fragment));
  }
}

// Without its markup.
inline std::string text_of(const Passage& passage) {
  std::string text;
  for (const Fragment& fragment : passage) {
    if (fragment.is_text()) text += fragment.text;
  }
  return text;
}

}  // namespace onmt
