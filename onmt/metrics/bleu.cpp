#include "onmt/metrics/bleu.h"

#include <algorithm>
#include <cmath>

namespace onmt {

void Bleu::add(std::string_view hypothesis, std::string_view reference) {
  WordAlphabet alphabet;
  const std::u32string ours = alphabet.spell(tokenize_for_bleu(hypothesis, tokenizer_));
  const std::u32string theirs = alphabet.spell(tokenize_for_bleu(reference, tokenizer_));
  for (std::size_t n = 1; n <= orders_.size(); ++n) orders_[n - 1] += count_ngrams(ours, theirs, n);
}

double Bleu::score() const {
  const NgramCounts& unigrams = orders_.front();
  if (unigrams.matches == 0 || orders_.back().hypothesis == 0) return 0;

  double log_precisions = 0;
  double smoothing = 1;  // Stands in for no matches, and halves with each order that needs it.
  for (const NgramCounts& order : orders_) {
    if (order.matches == 0) smoothing /= 2;
    log_precisions += std::log((order.matches > 0 ? order.matches : smoothing) / order.hypothesis);
  }
  const double log_brevity =
      std::min(0.0, 1 - static_cast<double>(unigrams.reference) / unigrams.hypothesis);
  return 100 * std::exp(log_brevity + log_precisions / orders_.size());
}

}  // namespace onmt
