#pragma once

#include <vector>

namespace onmt {

// The mean and standard deviation of the densest part of some values. Up to nearly half of them may
// be anything else, which is how the good pairs of a noisy corpus are told before any is judged.
struct Bulk {
  static Bulk of(std::vector<double> values);

  double centre = 0;
  double spread = 0;
};

}  // namespace onmt
