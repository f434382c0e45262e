#include "onmt/metrics/metric.h"

#include <algorithm>
#include <functional>

namespace onmt {

void Metric::add(std::string_view hypothesis, std::string_view reference) {
  add_counts(sum_, count(hypothesis, {&reference, 1}));
}

void add_counts(Metric::Counts& sum, std::span<const double> term) {
  sum.resize(term.size());
  std::ranges::transform(sum, term, sum.begin(), std::plus());
}

}  // namespace onmt
