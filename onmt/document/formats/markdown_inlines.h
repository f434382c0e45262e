#pragma once

#include "onmt/document/formats/markdown_tree.h"

namespace onmt {

// The content of a paragraph, a heading, a cell or an image's description.
struct MarkdownInlines {
  // Follows a block's children through the bytes from `begin`, since the parser's own columns do
  // not hold past an escape or a line break. Nothing if the bytes there are not theirs.
  static std::optional<MarkdownInlines> trace(cmark_node* block, std::string_view bytes,
                                              std::size_t begin);

  Passage fragments;
  TextRange range;
  bool has_escapes = false;
  std::vector<MarkdownInlines> descriptions;  // Of its images.
};

// A bare cell starts its line, with no bar before it.
enum class MarkdownPlace { paragraph, heading, cell, bare_cell, description };
constexpr bool is_in_table(MarkdownPlace place) {
  return place == MarkdownPlace::cell || place == MarkdownPlace::bare_cell;
}

// The bytes for a passage's translation, which parse to the same elements as its source does.
// Nothing if it is unchanged, or with a notice, if it cannot be written so.
std::optional<std::string> write_markdown(const Document::Writer& writer, std::size_t passage,
                                          MarkdownPlace place, bool has_escapes);

}  // namespace onmt
