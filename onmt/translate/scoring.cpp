#include "onmt/translate/scoring.h"

#include <ATen/ATen.h>
#include <c10/core/InferenceMode.h>

#include <numeric>

#include "onmt/device/faults.h"
#include "onmt/device/transfer.h"
#include "onmt/ops/alignment.h"

namespace onmt {
namespace {

// Calls use(pair's index, its target rows' values), with values from `run`. A batch that does not
// fit in memory is halved.
void for_each_target(const Ensemble& ensemble, const Markers& markers, std::span<const Pair> pairs,
                     const BatchLimit& limit, const std::function<Tensor(const PackedPairs&)>& run,
                     const std::function<void(std::size_t, std::span<const float>)>& use) {
  const c10::InferenceMode inference;
  std::vector<std::vector<std::size_t>> waiting = group_by_length(pairs, limit);
  while (!waiting.empty()) {
    const std::vector<std::size_t> members = std::move(waiting.back());
    waiting.pop_back();
    Batch batch;
    for (const std::size_t index : members) batch.push_back(pairs[index]);
    try {
      const PackedPairs packed = pack_pairs(batch, markers, std::nullopt, ensemble.backend.device);
      const Tensor rows = run(packed);
      const std::vector<float> values = download<float>(rows);
      const std::int64_t width = rows.numel() / rows.size(0);
      const ops::Segments& targets = packed.target.segments;
      for (std::int64_t member = 0; member < targets.count(); ++member) {
        use(members[member], std::span(values).subspan(targets.offsets[member] * width,
                                                       targets.length(member) * width));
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

}  // namespace

std::shared_ptr<const SearchRules> forcing_rules(const SearchRules& rules) {
  return std::make_shared<SearchRules>(
      SearchOptions{.beam_size = 1, .max_length = 1, .avg_raw_probs = rules.options.avg_raw_probs},
      rules.markers, rules.vocabulary);
}

Request forcing_request(const Pair& pair, const Markers& markers) {
  Request request{pair.src, pair.tgt};
  request.prefix.push_back(markers.end);
  return request;
}

std::vector<double> score_all(Batcher& batcher, const SearchRules& rules,
                              std::span<const Pair> pairs) {
  const Ensemble& ensemble = batcher.ensemble();
  std::vector<double> scores(pairs.size());
  if (ensemble.models.size() > 1) {
    // Models are combined token by token, which only a search does.
    std::vector<Request> requests;
    for (const Pair& pair : pairs) requests.push_back(forcing_request(pair, rules.markers));
    std::ranges::transform(search_all(batcher, forcing_rules(rules), std::move(requests)),
                           scores.begin(),
                           [](const auto& results) { return results.front().log_prob; });
    return scores;
  }
  std::ranges::transform(
      token_log_probs(ensemble, rules.markers, pairs, batcher.limits().batch), scores.begin(),
      [](const auto& each) { return std::accumulate(each.begin(), each.end(), 0.0); });
  return scores;
}

std::vector<std::vector<float>> token_log_probs(const Ensemble& ensemble, const Markers& markers,
                                                std::span<const Pair> pairs,
                                                const BatchLimit& batch) {
  std::vector<std::vector<float>> all(pairs.size());
  for_each_target(
      ensemble, markers, pairs, batch,
      [&](const PackedPairs& packed) {
        const Tensor losses = ensemble.models.front()->score(*ensemble.backend.kernels, packed, 0);
        return -losses.select(1, ops::Loss::kPlain);
      },
      [&](std::size_t index, std::span<const float> own) {
        all[index].assign(own.begin(), own.end());
      });
  return all;
}

// A model with guided alignment has a layer for this. In any other, the last but one aligns best;
// docs/documents.md has the figures.
void attend_all(const Ensemble& ensemble, const Markers& markers, std::span<const Pair> pairs,
                const BatchLimit& batch,
                const std::function<void(std::size_t, const TokenAttention&)>& use) {
  const Transformer& model = *ensemble.models.front();
  const AlignmentOptions& guided = model.spec().alignment;
  const int layer = guided.lambda_align > 0 ? guided.layer(model.architecture())
                                            : std::max(model.architecture().decoder_layers - 2, 0);
  for_each_target(
      ensemble, markers, pairs, batch,
      [&](const PackedPairs& packed) {
        return model.look_at_source(
            *ensemble.backend.kernels, packed, layer,
            [&](const ops::QueryKeyValue& inputs, const ops::Attention& attention) {
              return ops::mean_weights(inputs, attention, guided.heads(model.architecture()),
                                       packed.source.segments.longest);
            });
      },
      [&](std::size_t index, std::span<const float> weights) {
        const std::size_t width = weights.size() / (pairs[index].tgt.size() + 1);
        use(index, [&](std::size_t target, std::size_t source) {
          return weights[target * width + source];
        });
      });
}

}  // namespace onmt
