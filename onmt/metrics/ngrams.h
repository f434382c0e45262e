#pragma once

#include <cstdint>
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

struct NgramCounts {
  std::int64_t hypothesis = 0;
  std::int64_t reference = 0;
  std::int64_t matches = 0;  // Each n-gram of the reference matches at most once.

  NgramCounts& operator+=(const NgramCounts& other);
};

NgramCounts count_ngrams(std::u32string_view hypothesis, std::u32string_view reference,
                         std::size_t n);

}  // namespace onmt
