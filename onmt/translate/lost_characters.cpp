#include "onmt/translate/lost_characters.h"

#include <algorithm>

#include "onmt/base/log.h"
#include "onmt/options/yaml.h"

namespace onmt {

void LostCharacters::count(const Encoded& source, TokenId unknown, std::int64_t line) {
  if (std::ranges::count(source.ids, unknown) == 0) return;
  if (lines_++ == 0) first_line_ = line;
  for (std::size_t index = 0; index < source.ids.size(); ++index) {
    if (source.ids[index] != unknown) continue;
    for (const std::string_view character : split_characters(source.tokens[index])) {
      ++counts_[std::string(character)];
    }
  }
}

void LostCharacters::report(const std::string& file) const {
  if (lines_ == 0) return;
  constexpr std::size_t kMostNamed = 8;
  std::vector<std::pair<std::string, std::int64_t>> commonest(counts_.begin(), counts_.end());
  std::ranges::stable_sort(commonest,
                           [](const auto& a, const auto& b) { return a.second > b.second; });
  std::int64_t total = 0;
  Tokens named;
  for (const auto& [character, count] : commonest) {
    total += count;
    if (named.size() < kMostNamed)
      named.push_back(fmt::format("'{}' ({})", excerpt(character), count));
  }
  log::warning(
      "{}: characters that the model's vocabulary lacks: {}, in {} of the lines, from line {} on. "
      "The commonest: {}",
      file, total, lines_, first_line_, join(named, ", "));
}

}  // namespace onmt
