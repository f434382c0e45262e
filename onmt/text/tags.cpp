#include "onmt/text/tags.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "onmt/options/spelling.h"

namespace onmt {
namespace {

struct Brackets {
  std::string_view open;
  std::string_view close;
};

constexpr std::array<Brackets, 4> kBrackets{{{">>", "<<"}, {"<", ">"}, {"__", "__"}, {"｟", "｠"}}};

const Brackets* brackets_of(std::string_view word) {
  const auto found = std::ranges::find_if(kBrackets, [&](const Brackets& brackets) {
    return word.size() > brackets.open.size() && word.starts_with(brackets.open);
  });
  return found == kBrackets.end() ? nullptr : &*found;
}

// SpecialIds, SentencePiece's bytes and T5's sentinels have brackets too.
bool steers(std::string_view token) {
  return !is_control_token(token) && token != kMaskToken && token != "<pad>" &&
         !token.starts_with("<0x") && !token.starts_with("<extra_id_");
}

}  // namespace

std::string_view leading_tag(std::string_view line) {
  const auto start = std::ranges::find_if_not(line, is_ascii_space);
  const std::string_view word(start, std::find_if(start, line.end(), is_ascii_space));
  const Brackets* brackets = brackets_of(word);
  if (brackets == nullptr) return {};
  const std::size_t end = word.find(brackets->close, brackets->open.size());
  return end == std::string_view::npos ? word : word.substr(0, end + brackets->close.size());
}

Tokens tags_like(std::string_view tag, const Vocabulary& vocabulary) {
  Tokens tags;
  const Brackets* brackets = brackets_of(tag);
  if (brackets == nullptr) return tags;
  for (const std::string& token : vocabulary.tokens()) {
    const bool is_enclosed = token.size() > brackets->open.size() + brackets->close.size() &&
                             token.starts_with(brackets->open) && token.ends_with(brackets->close);
    if (is_enclosed && steers(token)) tags.push_back(token);
  }
  return tags;
}

std::string list_tags(Tokens tags, std::string_view wanted) {
  constexpr std::size_t kMostListed = 12;
  std::ranges::sort(tags);
  tags.erase(std::ranges::unique(tags).begin(), tags.end());
  if (tags.size() <= kMostListed) return join(tags, ", ");
  std::ranges::stable_sort(tags, {}, [&](const auto& tag) { return edits_between(wanted, tag); });
  const std::size_t others = tags.size() - kMostListed;
  tags.resize(kMostListed);
  return fmt::format("{} and {} more", join(tags, ", "), others);
}

}  // namespace onmt
