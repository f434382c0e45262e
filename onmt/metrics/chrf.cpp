#include "onmt/metrics/chrf.h"

#include "onmt/metrics/ngrams.h"
#include "onmt/metrics/words.h"

namespace onmt {
namespace {

constexpr double kBetaSquared = 4;

// The counts are, for each order in turn, the hypothesis's n-grams, the reference's, and matches.
constexpr std::size_t kChrfOrders = 6;

Ngrams character_ngrams(std::string_view text) {
  std::u32string characters = words::decode(text);
  std::erase_if(characters, words::is_space);
  return {std::move(characters), kChrfOrders};
}

}  // namespace

Metric::Counts Chrf::count(std::string_view hypothesis, References references) const {
  const Ngrams ours = character_ngrams(hypothesis);
  Counts best;
  for (const std::string_view reference : references) {
    const Ngrams theirs = character_ngrams(reference);
    Counts counts;
    for (std::size_t n = 1; n <= kChrfOrders; ++n) {
      // An order that the reference is too short for does not count against the hypothesis.
      counts.push_back(theirs.count(n) > 0 ? ours.count(n) : 0);
      counts.push_back(theirs.count(n));
      counts.push_back(ours.matches(n, {&theirs, 1}));
    }
    if (best.empty() || score_of(counts) > score_of(best)) best = std::move(counts);
  }
  return best;
}

double Chrf::score_of(std::span<const double> counts) const {
  double precision = 0;
  double recall = 0;
  int orders = 0;
  for (; !counts.empty() && counts[0] > 0; counts = counts.subspan(3), ++orders) {
    precision += counts[2] / counts[0];
    recall += counts[2] / counts[1];
  }
  if (precision == 0) return 0;
  precision /= orders;
  recall /= orders;
  return 100 * ((1 + kBetaSquared) * precision * recall / (kBetaSquared * precision + recall));
}

}  // namespace onmt
