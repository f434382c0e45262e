#pragma once

#include <memory>
#include <optional>
#include "onmt/document/passage.h"
#include "onmt/text/words.h"

// An ICU message as a tree.
namespace onmt {

struct IcuChoice;

// A fragment, or a choice.
struct IcuPiece {
  Fragment fragment;     // A placeholder is an object, with its syntax as text.
  std::string argument;  // That a placeholder shows.
  int offset = 0;        // That a plural's # takes from its argument.
  std::shared_ptr<const IcuChoice> choice;
};
using IcuPieces = std::vector<IcuPiece>;

struct IcuChoice {
  bool is_plural() const { return type != "select"; }

  // That of the first of these keys that it has, or else "other".
  const IcuPieces& branch(const Tokens& wanted) const;

  std::string argument;
  std::string type;  // plural, selectordinal or select.
  int offset = 0;
  Tokens keys;
  std::vector<IcuPieces> branches;  // One for each key.
};

// Nothing if the message is malformed.
std::optional<IcuPieces> parse_icu(const Passage& passage);

}  // namespace onmt
