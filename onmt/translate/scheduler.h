#pragma once

#include "onmt/data/batching.h"
#include "onmt/translate/ensemble.h"
#include "onmt/translate/search.h"

namespace onmt {

// One sentence needs more memory than the limit leaves.
class DoesNotFit : public std::runtime_error {
 public:
  explicit DoesNotFit(std::size_t index)
      : std::runtime_error("a sentence does not fit in memory"), index(index) {}

  std::size_t index;  // Among those given.
};

struct Schedule {
  BatchLimit batch;  // For each worker.
  bool with_attention = false;
  std::function<void(std::int64_t)> on_progress;  // Called on the caller's thread, with a count.
};

// The n-best list of each request, in order. Sorts by length, shares the sentences among workers,
// and keeps within the device's memory limit by taking fewer at once.
std::vector<std::vector<Hypothesis>> search_all(const Ensemble& ensemble, const SearchRules& rules,
                                                std::span<const Request> requests,
                                                const Schedule& schedule);

}  // namespace onmt
