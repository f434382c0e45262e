#pragma once

#include "onmt/document/formats/markup_tree.h"

namespace onmt {

// Makes passages of the text and inline codes of one XLIFF unit. Its segments must come in their
// order, since a span that <sm> starts in one may end in another.
class XliffContent {
 public:
  explicit XliffContent(bool is_translated) : is_translated_(is_translated) {}

  Passage passage_of(const MarkupNode& parent);

 private:
  void add_children(const MarkupNode& parent, Passage& fragments);
  void add_locked(TextRange range, Passage& fragments) const;
  bool translates() const { return spans_.empty() ? is_translated_ : spans_.back().translates; }

  struct Span {
    std::string id;
    bool translates;
  };

  bool is_translated_;
  std::vector<Span> spans_;  // Those that are open and say whether to translate, innermost last.
};

// Whether it, or any element within it, has this value.
bool holds_attribute(const MarkupNode& element, std::string_view name, std::string_view value);

// The translation, with its codes back in the source's order.
Passage with_codes_in_order(Passage translation);

}  // namespace onmt
