#pragma once

#include "onmt/text/sides.h"
#include "onmt/translate/batcher.h"

namespace onmt {

// Scoring as a search that has no choice: the one hypothesis of this request, under these rules,
// has the target's summed log-probability, end marker included.
std::shared_ptr<const SearchRules> forcing_rules(const SearchRules& rules);
Request forcing_request(const Pair& pair, const Markers& markers);

// The same sums, by the quickest way. It runs on the caller's thread, and wants the batcher idle.
std::vector<double> score_all(Batcher& batcher, const SearchRules& rules,
                              std::span<const Pair> pairs);

// Of the first model alone, token by token, with the end marker last. Any thread may call it.
std::vector<std::vector<float>> token_log_probs(const Ensemble& ensemble, const Markers& markers,
                                                std::span<const Pair> pairs,
                                                const BatchLimit& batch);

// Of a target position and a source position.
using TokenAttention = std::function<float(std::size_t, std::size_t)>;

// Gives `use` each pair's index, and the first model's attention that aligns words best.
void attend_all(const Ensemble& ensemble, const Markers& markers, std::span<const Pair> pairs,
                const BatchLimit& batch,
                const std::function<void(std::size_t, const TokenAttention&)>& use);

}  // namespace onmt
