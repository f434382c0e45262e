#include "onmt/metrics/ngrams.h"

#include <numeric>

namespace onmt {

std::u32string WordAlphabet::spell(const std::vector<std::u32string>& words) {
  std::u32string letters;
  for (const std::u32string& word : words) {
    letters += letters_.try_emplace(word, letters_.size()).first->second;
  }
  return letters;
}

Ngrams::Ngrams(std::u32string text, std::size_t longest)
    : text_(std::move(text)), starts_(text_.size()) {
  std::iota(starts_.begin(), starts_.end(), 0);
  std::ranges::sort(starts_, {}, [&](std::size_t start) { return ngram(start, longest); });
}

std::size_t Ngrams::take(std::u32string_view wanted, std::size_t& place) const {
  std::size_t found = 0;
  for (; place < starts_.size(); ++place) {
    const int order = ngram(starts_[place], wanted.size()).compare(wanted);
    if (order > 0) break;
    if (order == 0) ++found;
  }
  return found;
}

std::size_t Ngrams::matches(std::size_t n, std::span<const Ngrams> references) const {
  std::size_t matched = 0;
  std::vector<std::size_t> places(references.size());
  for (std::size_t place = 0; place < starts_.size();) {
    const std::u32string_view next = ngram(starts_[place], n);
    if (next.size() < n) {
      ++place;
      continue;
    }
    std::size_t most = 0;
    for (std::size_t index = 0; index < references.size(); ++index)
      most = std::max(most, references[index].take(next, places[index]));
    matched += std::min(take(next, place), most);
  }
  return matched;
}

}  // namespace onmt
