#pragma once

#include "onmt/metrics/metric.h"

namespace onmt {

// chrF (Popović, 2015). A line counts against the reference that suits it best.
class Chrf final : public Metric {
 public:
  Counts count(std::string_view hypothesis, References references) const override;
  double score_of(std::span<const double> counts) const override;
  std::string name() const override { return "chrF2"; }
  std::string settings() const override { return "case:mixed|eff:yes|nc:6|nw:0|space:no"; }
};

}  // namespace onmt
