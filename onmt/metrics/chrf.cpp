#include "onmt/metrics/chrf.h"

#include "onmt/metrics/words.h"

namespace onmt {
namespace {

constexpr double kBetaSquared = 4;

std::u32string without_spaces(std::string_view text) {
  std::u32string characters = words::decode(text);
  std::erase_if(characters, words::is_space);
  return characters;
}

}  // namespace

void Chrf::add(std::string_view hypothesis, std::string_view reference) {
  const std::u32string ours = without_spaces(hypothesis);
  const std::u32string theirs = without_spaces(reference);
  // An order that the reference is too short for does not count against the hypothesis.
  for (std::size_t n = 1; n <= orders_.size() && n <= theirs.size(); ++n) {
    orders_[n - 1] += count_ngrams(ours, theirs, n);
  }
}

double Chrf::score() const {
  if (orders_.front().matches == 0) return 0;
  double precision = 0;
  double recall = 0;
  int orders = 0;
  for (const NgramCounts& order : orders_) {
    if (order.hypothesis == 0) continue;
    precision += static_cast<double>(order.matches) / order.hypothesis;
    recall += static_cast<double>(order.matches) / order.reference;
    ++orders;
  }
  precision /= orders;
  recall /= orders;
  return 100 * (1 + kBetaSquared) * precision * recall / (kBetaSquared * precision + recall);
}

}  // namespace onmt
