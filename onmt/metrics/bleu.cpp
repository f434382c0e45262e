#include "onmt/metrics/bleu.h"

#include <algorithm>
#include <cmath>

#include "onmt/metrics/ngrams.h"

namespace onmt {
namespace {

// The counts are the n-grams and the matches of each order in turn, and then the reference's words.
constexpr std::size_t kBleuOrders = 4;

}  // namespace

Metric::Counts Bleu::count(std::string_view hypothesis, References references) const {
  WordAlphabet alphabet;
  const auto ngrams_of = [&](std::string_view text) {
    return Ngrams(alphabet.spell(tokenize_for_bleu(text, tokenizer_)), kBleuOrders);
  };
  const Ngrams ours = ngrams_of(hypothesis);
  std::vector<Ngrams> theirs;
  std::ranges::transform(references, std::back_inserter(theirs), ngrams_of);

  Counts counts;
  for (std::size_t n = 1; n <= kBleuOrders; ++n) {
    counts.push_back(ours.count(n));
    counts.push_back(ours.matches(n, theirs));
  }
  // The reference that is nearest in length, and of two such the shorter.
  const auto nearest = std::ranges::min_element(theirs, {}, [&](const Ngrams& reference) {
    const double words = reference.count(1);
    return std::pair(std::abs(words - counts.front()), words);
  });
  counts.push_back(nearest->count(1));
  return counts;
}

double Bleu::score_of(std::span<const double> counts) const {
  const auto ngrams = [&](std::size_t n) { return counts[2 * n - 2]; };
  const auto matches = [&](std::size_t n) { return counts[2 * n - 1]; };
  if (matches(1) == 0 || ngrams(kBleuOrders) == 0) return 0;

  double log_precisions = 0;
  double smoothing = 1;  // Stands in for no matches, and halves with each order that needs it.
  for (std::size_t n = 1; n <= kBleuOrders; ++n) {
    if (matches(n) == 0) smoothing /= 2;
    log_precisions += std::log((matches(n) > 0 ? matches(n) : smoothing) / ngrams(n));
  }
  const double log_brevity = std::min(0.0, 1 - counts.back() / ngrams(1));
  return 100 * std::exp(log_brevity + log_precisions / kBleuOrders);
}

}  // namespace onmt
