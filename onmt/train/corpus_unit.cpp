#include "onmt/train/corpus_unit.h"

#include "onmt/document/sentences.h"

namespace onmt {

TextUnit unit_of_corpora(const Dataset& dataset) {
  constexpr std::int64_t kSample = 500;
  double all = 0;  // Each of these is weighted as the corpora are.
  double paragraphs = 0;
  double articles = 0;
  for (const Corpus& corpus : dataset.training) {
    const std::int64_t count = std::min(corpus.size(), kSample);
    for (std::int64_t drawn = 0; drawn < count; ++drawn) {
      const RawPair pair = corpus.read(drawn * corpus.size() / count);
      if (pair.fault) continue;
      const double weight = corpus.weight() / static_cast<double>(count);
      all += weight;
      if (split_sentences(pair.text.src).size() < 2) continue;
      paragraphs += weight;
      if (3 * pair.text.tgt.size() < pair.text.src.size()) articles += weight;
    }
  }
  return 2 * articles > all     ? TextUnit::article
         : 2 * paragraphs > all ? TextUnit::paragraph
                                : TextUnit::sentence;
}

}  // namespace onmt
