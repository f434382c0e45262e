#pragma once

#include <optional>

#include "onmt/metrics/metric.h"

// Bootstrap resampling (Koehn, 2004): how far a score would move on another test set of its size.
// The resamples are those that sacreBLEU draws by default, so the figures are its figures.
namespace onmt {

inline constexpr int kBootstrapSeed = 12345;

struct Estimate {
  double score = 0;
  double margin = 0;  // Half the width of the 95% confidence interval.

  // The chance of so large a difference from the baseline, if the two were equally good.
  std::optional<double> p_value;
};

// `systems` has each line's counts for each system, and the first is the baseline.
std::vector<Estimate> bootstrap(const Metric& metric,
                                std::span<const std::vector<Metric::Counts>> systems,
                                int resamples);

// All that it takes to get the same figures from sacreBLEU.
std::string signature(const Metric& metric, std::size_t references, int resamples);

}  // namespace onmt
