#include "onmt/data/quality/bulk.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

namespace onmt {

// It starts from the shortest range that holds half of the values, and refines that by clipping.
Bulk Bulk::of(std::vector<double> values) {
  // For a normal distribution, in standard deviations: the width of its middle half, and the
  // standard deviation of what lies within the clip.
  constexpr double kHalfWidth = 1.349;
  constexpr double kClip = 2;
  constexpr double kClippedSpread = 0.8796;
  constexpr int kRounds = 10;

  if (values.empty()) return {};
  std::ranges::sort(values);
  const std::size_t half = values.size() / 2;
  const auto width = [&](std::size_t from) { return values[from + half] - values[from]; };
  std::size_t densest = 0;
  for (std::size_t from = 1; from + half < values.size(); ++from) {
    if (width(from) < width(densest)) densest = from;
  }

  Bulk bulk{values[densest + half / 2], width(densest) / kHalfWidth};
  for (int round = 0; round < kRounds; ++round) {
    const std::span inside(std::ranges::lower_bound(values, bulk.centre - kClip * bulk.spread),
                           std::ranges::upper_bound(values, bulk.centre + kClip * bulk.spread));
    if (inside.empty()) break;
    const auto count = static_cast<double>(inside.size());
    bulk.centre = std::reduce(inside.begin(), inside.end()) / count;
    double squares = 0;
    for (const double value : inside) squares += (value - bulk.centre) * (value - bulk.centre);
    bulk.spread = std::sqrt(squares / count) / kClippedSpread;
  }
  return bulk;
}

}  // namespace onmt
