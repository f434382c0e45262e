#pragma once

#include "onmt/translate/scheduler.h"

// Given targets, with no search. Sources are not empty; results come in the order of the pairs.
namespace onmt {

// Each target's summed log-probability, its end marker included.
std::vector<double> score_all(const Ensemble& ensemble, const SearchRules& rules,
                              std::span<const Pair> pairs, const BatchLimit& batch);

// For each target token, the position of the source token that the first model aligns it to.
std::vector<std::vector<int>> align_all(const Ensemble& ensemble, const Markers& markers,
                                        std::span<const Pair> pairs, const BatchLimit& batch);

}  // namespace onmt
