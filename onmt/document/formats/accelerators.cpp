#include "onmt/document/formats/accelerators.h"

#include <algorithm>

#include "onmt/base/utf8.h"
#include "onmt/text/regex.h"
#include "onmt/text/unicode.h"

namespace onmt {

bool Accelerator::are_underscores(std::span<const std::string> messages) {
  static const Regex kAtWordStart(R"(^[^_]*(?<!\S)_\p{L}[^_]*$)");
  return std::ranges::any_of(messages,
                             [](const std::string& each) { return kAtWordStart.occurs_in(each); });
}

std::optional<Accelerator> Accelerator::take_from(Passage& passage, bool may_be_underscore) {
  // Not in an entity, an address, a placeholder, or a name such as AT&T and MAX_SIZE.
  static const Regex kMark(
      R"((?:&&|&#?\w+;|(?<!\S)\S*?(?:[/=@]|\.\w)\S*+|%\([^)]*\)|\{[^}]*\}|\$\w+|\p{Lu}[&_]\p{Lu})(*SKIP)(*FAIL)|[&_](\p{L}))");
  for (const char mark : std::string_view(may_be_underscore ? "&_" : "&")) {
    std::vector<std::pair<Fragment*, TextRange>> found;
    std::int64_t underscores = 0;
    for (Fragment& fragment : passage) {
      if (fragment.kind != Fragment::Kind::text) continue;
      underscores += std::ranges::count(fragment.text, '_');
      for (const TextRange& range : kMark.find_all(fragment.text)) {
        if (fragment.text[range.begin] == mark) found.emplace_back(&fragment, range);
      }
    }
    if (found.size() != 1 || (mark == '_' && underscores > 1)) continue;
    const auto [fragment, range] = found.front();
    Accelerator accelerator(mark, std::string(range.of(fragment->text).substr(1)));
    fragment->text.erase(range.begin, 1);
    return accelerator;
  }
  return std::nullopt;
}

Passage Accelerator::put_into(Passage translation) const {
  static const Regex kLetter(R"(\p{L})");
  Fragment* best = nullptr;
  std::size_t place = 0;
  int best_merit = -1;
  for (Fragment& fragment : translation) {
    if (fragment.kind != Fragment::Kind::text) continue;
    for (const TextRange& letter : kLetter.find_all(fragment.text)) {
      const bool is_same = case_folded(letter.of(fragment.text)) == case_folded(letter_);
      const int merit = !is_same                                                      ? 0
                        : letter.begin == 0 || fragment.text[letter.begin - 1] == ' ' ? 2
                                                                                      : 1;
      if (merit > best_merit)
        std::tie(best, place, best_merit) = std::tuple(&fragment, letter.begin, merit);
    }
  }
  // No key types a Chinese character, so such labels name their key in brackets.
  if (best == nullptr || is_written_without_spaces(first_character(best->text.substr(place)))) {
    translation.push_back({Fragment::Kind::verbatim, '(' + (mark_ + upper_cased(letter_)) + ')'});
  } else {
    best->text.insert(place, 1, mark_);
  }
  return translation;
}

}  // namespace onmt
