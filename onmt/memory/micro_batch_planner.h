#pragma once

#include <functional>
#include <map>
#include <span>

#include "onmt/memory/workload.h"

namespace onmt {

// The bytes that a micro-batch needs on top of what is always there. Found by rehearsal, so it also
// bounds every smaller micro-batch. It need not rise steadily.
using MicroBatchCost = std::function<std::int64_t(const MicroBatchShape&, bool recompute)>;

// What goes through the model at once.
struct MicroBatch {
  std::span<const Pair> pairs;
  bool recompute = false;  // Only for a pair that does not fit alone otherwise.
};

// Cuts batches into micro-batches that fit a budget. Each micro-batch is no larger than one that
// has been rehearsed and found to fit. How a batch is cut does not depend on the batches before it.
class MicroBatchPlanner {
 public:
  // The workload's longest pair must fit the budget, at least with recomputation.
  MicroBatchPlanner(MicroBatchCost cost, const Workload& workload, std::int64_t budget);

  const Workload& workload() const { return workload_; }

  // No micro-batch needs more.
  std::int64_t peak() const { return std::min(unsplit_peak_, budget_); }
  bool splits() const { return unsplit_peak_ > budget_; }

  // The batch that was seen to need the most, before any splitting.
  const MicroBatchShape& worst_batch() const { return worst_; }

  // The most pairs of these lengths in one micro-batch; 0 if even one must be recomputed.
  std::int64_t capacity(Lengths lengths, int halvings = 0);

  // Each of `halvings` halves the budget: for another try after an allocation has failed.
  std::vector<MicroBatch> cut(std::span<const Pair> batch, int halvings = 0);

 private:
  std::int64_t rehearse(const MicroBatchShape& shape);
  std::int64_t bound_all_batches();
  Lengths coarsen(Lengths lengths) const;
  std::int64_t find_capacity(Lengths lengths, std::int64_t most, std::int64_t budget) const;

  MicroBatchCost cost_;
  Workload workload_;
  std::int64_t budget_;
  MicroBatchShape worst_;
  std::int64_t worst_bytes_ = 0;
  std::int64_t unsplit_peak_ = 0;
  std::map<std::tuple<std::int64_t, std::int64_t, int>, std::int64_t> capacities_;
};

// An n from 1 to `most` for which `holds`, or else 0. It is the largest, if all smaller ones hold.
std::int64_t largest_where(std::int64_t most, const std::function<bool(std::int64_t)>& holds);

}  // namespace onmt
