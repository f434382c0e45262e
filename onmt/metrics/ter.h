#pragma once

#include <cstdint>

#include "onmt/metrics/metric.h"

namespace onmt {

// Translation edit rate (Snover et al., 2006), as sacreBLEU's
// nrefs:1|case:lc|tok:tercom|norm:no|punct:yes|asian:no.
class Ter final : public Metric {
 public:
  void add(std::string_view hypothesis, std::string_view reference) override;
  double score() const override;
  bool higher_is_better() const override { return false; }

 private:
  std::int64_t edits_ = 0;
  std::int64_t reference_words_ = 0;
};

}  // namespace onmt
