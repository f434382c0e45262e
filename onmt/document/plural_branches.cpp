#include "onmt/document/plural_branches.h"

#include <algorithm>
#include <map>
#include "onmt/text/languages.h"

namespace onmt {
namespace {

const PluralCategories& categories_of(const std::string& language, bool are_ordinal) {
  thread_local std::map<std::pair<std::string, bool>, PluralCategories> known;
  const auto [found, is_new] = known.try_emplace({language, are_ordinal});
  if (is_new && is_language(language)) found->second = plural_categories(language, are_ordinal);
  return found->second;
}

// Models write smaller numbers as words, and those from 37 stand in for other spans.
int example_of(const std::string& category, const Tokens& of_number) {
  constexpr int kAny = 30;  // For a category of fractions or millions.
  for (const auto& [first, last] :
       {std::pair(25, 36), {21, 24}, {2, 20}, {100, 200}, {1, 1}, {0, 0}}) {
    for (int number = first; number <= last; ++number) {
      if (of_number[number] == category) return number;
    }
  }
  return kAny;
}

}  // namespace

std::vector<PluralBranch> plural_branches(const Sided<std::string>& languages, bool are_ordinal,
                                          const Tokens& present, bool singular_has_number) {
  const bool knows_source = !categories_of(languages.src, are_ordinal).all.empty();
  const PluralCategories& source = categories_of(knows_source ? languages.src : "en", are_ordinal);
  const PluralCategories& target = categories_of(languages.tgt, are_ordinal);
  std::vector<PluralBranch> branches;
  for (const std::string& category : target.all.empty() ? present : target.all) {
    const Tokens& of_number = (target.all.empty() ? source : target).of_number;
    int number = example_of(category, of_number);
    if (category == "one" && of_number[1] == category && (singular_has_number || number <= 1))
      number = 1;
    std::string from = target.all.empty() ? category : source.of_number[number];
    branches.push_back({category, std::move(from), std::to_string(number)});
  }
  return branches;
}

}  // namespace onmt
