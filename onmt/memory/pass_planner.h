#pragma once

#include <functional>
#include <map>
#include <span>

#include "onmt/memory/workload.h"

namespace onmt {

// The bytes that a pass needs on top of what is always there. Found by rehearsal.
using PassCost = std::function<std::int64_t(const PassShape&, bool recompute)>;

// What goes through the model at once.
struct Pass {
  std::span<const Pair> pairs;
  bool recompute = false;  // Only for a pair that does not fit alone otherwise.
};

// Cuts batches into passes that fit a budget.
class PassPlanner {
 public:
  // The workload's longest pair must fit the budget, at least with recomputation.
  PassPlanner(PassCost cost, const Workload& workload, std::int64_t budget);

  const Workload& workload() const { return workload_; }

  // No pass needs more.
  std::int64_t peak() const { return std::min(unsplit_peak_, budget_); }
  bool splits() const { return unsplit_peak_ > budget_; }

  // The batch that needs the most, before any splitting.
  const PassShape& worst_batch() const { return worst_; }

  // The most pairs of these lengths in one pass; 0 if even one must be recomputed.
  std::int64_t capacity(Lengths lengths, int halvings = 0);

  // Each of `halvings` halves the budget: for another try after an allocation has failed.
  std::vector<Pass> cut(std::span<const Pair> batch, int halvings = 0);

 private:
  PassCost cost_;
  Workload workload_;
  std::int64_t budget_;
  std::int64_t unsplit_peak_ = 0;
  PassShape worst_;
  std::map<std::tuple<std::int64_t, std::int64_t, int>, std::int64_t> capacities_;
};

// The largest n from 0 to `most` for which `holds`, given that it holds for all smaller ones.
std::int64_t largest_where(std::int64_t most, const std::function<bool(std::int64_t)>& holds);

}  // namespace onmt
