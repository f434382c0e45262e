#pragma once

#include "onmt/metrics/metric.h"

namespace onmt {

// Translation edit rate (Snover et al., 2006). Lower is better.
class Ter final : public Metric {
 public:
  Counts count(std::string_view hypothesis, References references) const override;
  double score_of(std::span<const double> counts) const override;
  std::string name() const override { return "TER"; }
  std::string settings() const override { return "case:lc|tok:tercom|norm:no|punct:yes|asian:no"; }
};

}  // namespace onmt
