#pragma once

#include "onmt/translate/scheduler.h"

// Jobs for translations that are given. DoesNotFit names the pair that is to blame.
namespace onmt {

using SharedRules = std::shared_ptr<const SearchRules>;

// JobResult::values for each pair, from the first member of an ensemble.
std::vector<std::vector<float>> run_forced(Scheduler& scheduler, JobKind kind,
                                           const SharedRules& rules, std::span<const Pair> pairs,
                                           const Caller& caller = {});

// Each target's summed log-probability, end token included, from the whole ensemble.
std::vector<double> score_all(Scheduler& scheduler, const SharedRules& rules,
                              std::span<const Pair> pairs, const Caller& caller = {});

}  // namespace onmt
