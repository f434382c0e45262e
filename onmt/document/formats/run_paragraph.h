#pragma once

#include <map>
#include "onmt/document/formats/markup_tree.h"

namespace onmt {

// A paragraph of Word or PowerPoint, which is a row of runs with a format each. The commonest
// format needs no markup. Neighbours that share another are one pair of fragments, and so it
// follows their words. The runs are then written anew.
class RunParagraph {
 public:
  // Says what an element becomes when it is written.
  struct Role {
    TextRange format;  // The <rPr> for the text within a pair, or for a run's content.
    bool is_run_content = false;
    bool is_copied = true;  // A pair that stands only for a format has no tags.
  };

  // `nodes` are the paragraph's content, without its own properties. `read_within` is called for
  // what is carried over whole, such as a text box.
  RunParagraph(std::span<const MarkupNode> nodes, std::string prefix,
               const std::function<void(const MarkupNode&)>& read_within);

  std::string write(const Passage& translation, const Document::Writer& writer) const;

  Passage fragments;

 private:
  class Reader;

  std::string prefix_;  // Of the elements' names: "w:" for Word's, and "a:" for a drawing's.

  TextRange format_;
  std::map<std::size_t, Role> roles_;  // By where their markup begins.
};

}  // namespace onmt
