#pragma once

#include <optional>
#include "onmt/document/translate_passages.h"

namespace onmt {

// A message with ICU's plurals or selects. The words around a choice move into its branches, so
// that each is a whole sentence, and a plural gets the categories of the target's language.
class IcuMessage {
 public:
  static bool is_in(const Passage& passage);

  // Nothing if it is malformed, or cannot be made into a few hundred whole sentences.
  static std::optional<IcuMessage> parse(const SourcePassage& passage,
                                         const Sided<std::string>& languages);

  const std::vector<SourcePassage>& branches() const { return branches_; }

  // Of a translation for each branch.
  TranslatedPassage joined(std::vector<TranslatedPassage> translations) const;

 private:
  class Expander;

  std::vector<SourcePassage> branches_;
  std::vector<bool> is_in_plural_;  // For each branch.
  Tokens syntax_{1};                // Before each branch, and after the last.
};

}  // namespace onmt
