#pragma once

#include <algorithm>
#include <cstddef>
#include <string_view>

namespace onmt {

// The bytes of a text from `begin` up to, but without, `end`.
struct TextRange {
  std::size_t begin = 0;
  std::size_t end = 0;

  std::size_t size() const { return end - begin; }
  bool empty() const { return begin == end; }
  std::string_view of(std::string_view text) const { return text.substr(begin, size()); }
  TextRange shifted(std::size_t by) const { return {begin + by, end + by}; }

  // How many bytes the two have in common.
  std::size_t overlap(const TextRange& other) const {
    const std::size_t first = std::max(begin, other.begin);
    return std::max(first, std::min(end, other.end)) - first;
  }

  auto operator<=>(const TextRange&) const = default;
};

}  // namespace onmt
