#include "onmt/document/formats/tags.h"
#include "onmt/text/unicode.h"

namespace onmt {

Passage TagRoles::applied_to(const Passage& fragments, std::string_view bytes) const {
  using enum Fragment::Kind;
  const auto is_among = [&](const Tokens& names, const Fragment& tag) {
    static const Regex kName(R"(^</?([^\s/>]+))");
    const std::vector<TextRange> name = kName.find(tag.markup.of(bytes));
    return !name.empty() && std::ranges::count(names, name[1].of(tag.markup.of(bytes))) > 0;
  };
  // For each fragment, the one that opens its parent, or `root`; and for a pair's tags, the other.
  const std::size_t root = fragments.size();
  std::vector<std::size_t> parents(root);
  std::vector<std::size_t> partners(root);
  std::vector<bool> has_own_text(root + 1);
  for (std::size_t index = 0, parent = root; index < root; ++index) {
    if (fragments[index].kind == close) {
      partners[partners[index] = parent] = index;
      parent = parents[parent];
    }
    parents[index] = parent;
    if (has_letter_or_digit(fragments[index].text)) has_own_text[parent] = true;
    if (fragments[index].kind == open) parent = index;
  }

  Passage result;
  for (std::size_t index = 0; index < root; ++index) {
    Fragment fragment = fragments[index];
    if (is_among(ignored, fragment)) {
      if (fragment.kind == open) index = partners[index];
      result.push_back(
          Fragment::of_markup(object, {fragment.markup.begin, fragments[index].markup.end}));
      continue;
    }
    const bool is_outline = finds_outline && (fragment.kind == open || fragment.kind == close) &&
                            !has_own_text[parents[index]] && !is_among(non_splitting, fragment);
    if (is_outline || is_among(splitting, fragment)) fragment.kind = separator;
    result.push_back(std::move(fragment));
  }
  return result;
}

}  // namespace onmt
