#pragma once

#include "onmt/text/sides.h"
#include "onmt/text/words.h"

namespace onmt {

// One form of a message with a count, in the target's language.
struct PluralBranch {
  std::string category;
  std::string source_category;  // Of the form to translate. If the source lacks it, "other" serves.
  std::string number;  // One of this category, which the model reads so that it inflects to suit.
};

// A branch for each category of the target's language; if that is unknown, for each of `present`,
// which the source has. "One file" cannot serve Russian's "one", which 21 takes too, so it matters
// whether the source's singular has its number.
std::vector<PluralBranch> plural_branches(const Sided<std::string>& languages, bool are_ordinal,
                                          const Tokens& present, bool singular_has_number);

}  // namespace onmt
