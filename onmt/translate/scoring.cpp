#include "onmt/translate/scoring.h"

#include <numeric>

namespace onmt {

std::vector<std::vector<float>> run_forced(Scheduler& scheduler, JobKind kind,
                                           const SharedRules& rules, std::span<const Pair> pairs,
                                           const Caller& caller) {
  std::vector<Job> jobs;
  for (const Pair& pair : pairs)
    jobs.push_back({.request = {pair.src, pair.tgt}, .rules = rules, .kind = kind});
  std::vector<std::vector<float>> all(pairs.size());
  scheduler.run(std::move(jobs), caller, [&](std::size_t index, JobResult result) {
    all[index] = std::move(result.values);
  });
  return all;
}

std::vector<double> score_all(Scheduler& scheduler, const SharedRules& rules,
                              std::span<const Pair> pairs, const Caller& caller) {
  std::vector<double> scores(pairs.size());
  if (!scheduler.model().is_ensemble()) {
    std::ranges::transform(
        run_forced(scheduler, JobKind::score, rules, pairs, caller), scores.begin(),
        [](const auto& each) { return std::accumulate(each.begin(), each.end(), 0.0); });
    return scores;
  }
  // Models are combined token by token, so this takes a search that has no choice.
  const auto forcing = std::make_shared<SearchRules>(
      SearchOptions{.beam_size = 1, .max_length = 1, .avg_raw_probs = rules->options.avg_raw_probs},
      rules->special_ids, rules->vocabulary);
  std::vector<Job> jobs;
  for (const Pair& pair : pairs)
    jobs.emplace_back(Request{pair.src, pair.tgt}, forcing)
        .request.prefix.push_back(rules->special_ids.end);
  scheduler.run(std::move(jobs), caller, [&](std::size_t index, const JobResult& result) {
    scores[index] = result.hypotheses.front().log_prob;
  });
  return scores;
}

}  // namespace onmt
