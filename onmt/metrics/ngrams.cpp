#include "onmt/metrics/ngrams.h"

namespace onmt {

std::u32string WordAlphabet::spell(const std::vector<std::u32string>& words) {
  std::u32string letters;
  for (const std::u32string& word : words) {
    letters += letters_.try_emplace(word, letters_.size()).first->second;
  }
  return letters;
}

NgramCounts& NgramCounts::operator+=(const NgramCounts& other) {
  hypothesis += other.hypothesis;
  reference += other.reference;
  matches += other.matches;
  return *this;
}

NgramCounts count_ngrams(std::u32string_view hypothesis, std::u32string_view reference,
                         std::size_t n) {
  NgramCounts counts;
  std::unordered_map<std::u32string_view, int> unmatched;
  for (std::size_t i = 0; i + n <= reference.size(); ++i) {
    ++unmatched[reference.substr(i, n)];
    ++counts.reference;
  }
  for (std::size_t i = 0; i + n <= hypothesis.size(); ++i) {
    const auto found = unmatched.find(hypothesis.substr(i, n));
    if (found != unmatched.end() && found->second-- > 0) ++counts.matches;
    ++counts.hypothesis;
  }
  return counts;
}

}  // namespace onmt
