#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace onmt {

// Spells each distinct word as one character, so that words compare and hash as characters do.
class WordAlphabet {
 public:
  std::u32string spell(const std::vector<std::u32string>& words);

 private:
  std::unordered_map<std::u32string, char32_t> letters_;
};

// A text's n-grams, up to some length.
class Ngrams {
 public:
  Ngrams(std::u32string text, std::size_t longest);

  std::size_t count(std::size_t n) const {
    return text_.size() + 1 - std::min(n, text_.size() + 1);
  }

  // How many of them are matched. Each is matched at most as often as any one reference has it.
  std::size_t matches(std::size_t n, std::span<const Ngrams> references) const;

 private:
  // Shorter than n at the text's end.
  std::u32string_view ngram(std::size_t start, std::size_t n) const {
    return std::u32string_view(text_).substr(start, n);
  }

  // Moves `place` in the sorted order past this n-gram, and says how often it was there.
  std::size_t take(std::u32string_view wanted, std::size_t& place) const;

  std::u32string text_;
  std::vector<std::size_t> starts_;  // Sorted by the longest n-gram, and so by all shorter ones.
};

}  // namespace onmt
