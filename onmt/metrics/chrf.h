#pragma once

#include <array>

#include "onmt/metrics/metric.h"
#include "onmt/metrics/ngrams.h"

namespace onmt {

// chrF2 (Popović, 2015), as sacreBLEU's nrefs:1|case:mixed|eff:yes|nc:6|nw:0|space:no.
class Chrf final : public Metric {
 public:
  void add(std::string_view hypothesis, std::string_view reference) override;
  double score() const override;

 private:
  std::array<NgramCounts, 6> orders_;
};

}  // namespace onmt
