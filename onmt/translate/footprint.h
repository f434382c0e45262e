#pragma once

#include "onmt/translate/ensemble.h"
#include "onmt/translate/job.h"

namespace onmt {

// What a job takes of a decoder's memory. The cache's bytes are exact, and the others are
// estimates.
struct Footprint {
  std::int64_t expected_cache = 0;  // If its translation has a usual length.
  std::int64_t most_cache = 0;      // If it meets the length limit.
  std::int64_t encoding = 0;        // For the moment of its admission.
  std::int64_t step = 0;            // During each step.

  static Footprint of(const Job& job, const Ensemble& ensemble);
};

}  // namespace onmt
