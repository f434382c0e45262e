#pragma once

#include <array>

#include "onmt/metrics/bleu_tokenizer.h"
#include "onmt/metrics/metric.h"
#include "onmt/metrics/ngrams.h"

namespace onmt {

// BLEU (Papineni et al., 2002), as sacreBLEU's nrefs:1|case:mixed|eff:no|smooth:exp.
class Bleu final : public Metric {
 public:
  explicit Bleu(BleuTokenizer tokenizer = BleuTokenizer::v13a) : tokenizer_(tokenizer) {}

  void add(std::string_view hypothesis, std::string_view reference) override;
  double score() const override;

 private:
  BleuTokenizer tokenizer_;
  std::array<NgramCounts, 4> orders_;
};

}  // namespace onmt
