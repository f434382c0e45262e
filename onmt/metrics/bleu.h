#pragma once

#include <array>

#include "onmt/metrics/metric.h"
#include "onmt/metrics/ngrams.h"

namespace onmt {

// BLEU (Papineni et al., 2002), as sacreBLEU's nrefs:1|case:mixed|eff:no|tok:13a|smooth:exp.
class Bleu final : public Metric {
 public:
  void add(std::string_view hypothesis, std::string_view reference) override;
  double score() const override;

 private:
  std::array<NgramCounts, 4> orders_;
};

}  // namespace onmt
