#include "onmt/translate/scoring.h"

#include <c10/core/InferenceMode.h>

#include <numeric>

#include "onmt/device/faults.h"
#include "onmt/device/transfer.h"

namespace onmt {
namespace {

// Calls use(pair's index, its target rows' values), with values from `run`. A batch that does not
// fit in memory is halved.
template <class Value>
void for_each_target(const Ensemble& ensemble, const Markers& markers, std::span<const Pair> pairs,
                     const BatchLimit& limit, const std::function<Tensor(const PackedPairs&)>& run,
                     const std::function<void(std::size_t, std::span<const Value>)>& use) {
  const c10::InferenceMode inference;
  std::vector<std::vector<std::size_t>> waiting = group_by_length(pairs, limit);
  while (!waiting.empty()) {
    const std::vector<std::size_t> members = std::move(waiting.back());
    waiting.pop_back();
    Batch batch;
    for (const std::size_t index : members) batch.push_back(pairs[index]);
    try {
      const PackedPairs packed = pack_pairs(batch, markers, std::nullopt, ensemble.backend.device);
      const std::vector<Value> values = download<Value>(run(packed));
      const ops::Segments& targets = packed.target.segments;
      for (std::int64_t member = 0; member < targets.count(); ++member) {
        use(members[member],
            std::span(values).subspan(targets.offsets[member], targets.length(member)));
      }
    } catch (const c10::Error& error) {
      if (!is_out_of_memory(error)) throw;
      if (members.size() == 1) throw DoesNotFit(members.front());
      const auto middle = members.begin() + std::ssize(members) / 2;
      waiting.emplace_back(members.begin(), middle);
      waiting.emplace_back(middle, members.end());
    }
  }
}

// Models are combined token by token, so an ensemble scores by a search that has no choice.
std::vector<double> score_by_forcing(const Ensemble& ensemble, const SearchRules& rules,
                                     std::span<const Pair> pairs, const BatchLimit& batch) {
  const SearchRules forcing{
      {.beam_size = 1, .max_length = 1, .avg_raw_probs = rules.options.avg_raw_probs},
      rules.markers,
      rules.vocabulary};
  std::vector<Request> requests;
  for (const Pair& pair : pairs) {
    requests.push_back({pair.src, pair.tgt});
    requests.back().prefix.push_back(rules.markers.end);
  }
  std::vector<double> scores;
  for (const auto& results : search_all(ensemble, forcing, requests, {batch})) {
    scores.push_back(results.front().log_prob);
  }
  return scores;
}

}  // namespace

std::vector<double> score_all(const Ensemble& ensemble, const SearchRules& rules,
                              std::span<const Pair> pairs, const BatchLimit& batch) {
  if (ensemble.models.size() > 1) return score_by_forcing(ensemble, rules, pairs, batch);
  std::vector<double> scores(pairs.size());
  for_each_target<float>(
      ensemble, rules.markers, pairs, batch,
      [&](const PackedPairs& packed) {
        const Tensor losses = ensemble.models.front()->score(*ensemble.backend.kernels, packed, 0);
        return losses.select(1, ops::Loss::kPlain);
      },
      [&](std::size_t index, std::span<const float> losses) {
        scores[index] = -std::accumulate(losses.begin(), losses.end(), 0.0);
      });
  return scores;
}

std::vector<std::vector<int>> align_all(const Ensemble& ensemble, const Markers& markers,
                                        std::span<const Pair> pairs, const BatchLimit& batch) {
  std::vector<std::vector<int>> links(pairs.size());
  for_each_target<std::int64_t>(
      ensemble, markers, pairs, batch,
      [&](const PackedPairs& packed) {
        return ensemble.models.front()->align(*ensemble.backend.kernels, packed);
      },
      [&](std::size_t index, std::span<const std::int64_t> positions) {
        links[index].assign(positions.begin(), positions.end() - 1);  // Less the end marker.
      });
  return links;
}

}  // namespace onmt
