#pragma once

#include "onmt/ranks/ranks.h"
#include "onmt/train/learner.h"
#include "onmt/train/statistics.h"

namespace onmt {

// The losses and gradients have not been finite for too long.
class Diverged : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Makes one update from the batches of all ranks, and advances `state` by one step. An update that
// runs out of memory is redone in smaller micro-batches; one that is not finite is never applied.
Statistics run_update(Learner& learner, MicroBatchPlanner& planner, Ranks& ranks,
                      std::span<const Batch> batches, TrainingState& state);

}  // namespace onmt
