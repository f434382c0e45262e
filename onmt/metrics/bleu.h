#pragma once

#include "onmt/metrics/bleu_tokenizer.h"
#include "onmt/metrics/metric.h"

namespace onmt {

// BLEU (Papineni et al., 2002).
class Bleu final : public Metric {
 public:
  explicit Bleu(BleuTokenizer tokenizer = BleuTokenizer::v13a) : tokenizer_(tokenizer) {}

  Counts count(std::string_view hypothesis, References references) const override;
  double score_of(std::span<const double> counts) const override;
  std::string name() const override { return "BLEU"; }
  std::string settings() const override {
    return "case:mixed|eff:no|tok:" + name_of(tokenizer_) + "|smooth:exp";
  }

 private:
  BleuTokenizer tokenizer_;
};

}  // namespace onmt
