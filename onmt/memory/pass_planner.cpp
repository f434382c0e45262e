#include "onmt/memory/pass_planner.h"

#include <bit>

namespace onmt {
namespace {

// Eight steps to the octave: few enough to remember a capacity for each, and at most 12% apart.
std::int64_t coarsen(std::int64_t length, std::int64_t longest) {
  const auto step = std::max<std::int64_t>(std::bit_floor<std::uint64_t>(length) / 8, 1);
  return std::max(length, std::min((length + step - 1) / step * step, longest));
}

}  // namespace

std::int64_t largest_where(std::int64_t most, const std::function<bool(std::int64_t)>& holds) {
  if (holds(most)) return most;
  std::int64_t good = 0;
  for (std::int64_t bad = most; bad - good > 1;) {
    const std::int64_t middle = good + (bad - good) / 2;
    (holds(middle) ? good : bad) = middle;
  }
  return good;
}

PassPlanner::PassPlanner(PassCost cost, const Workload& workload, std::int64_t budget)
    : cost_(std::move(cost)), workload_(workload), budget_(budget) {
  for (const PassShape& shape : workload.extremes()) {
    const std::int64_t bytes = cost_(shape, /*recompute=*/false);
    if (bytes >= unsplit_peak_) std::tie(unsplit_peak_, worst_) = std::pair(bytes, shape);
  }
}

std::int64_t PassPlanner::capacity(Lengths lengths, int halvings) {
  const std::int64_t most = workload_.most_pairs(lengths);
  if (!splits() && halvings == 0) return most;

  const Lengths coarse{coarsen(lengths.src, workload_.longest.src),
                       coarsen(lengths.tgt, workload_.longest.tgt)};
  const auto [known, is_new] = capacities_.try_emplace({coarse.src, coarse.tgt, halvings});
  if (is_new) {
    // The shortest lengths that round to these allow up to an eighth more pairs.
    const std::int64_t ceiling = workload_.most_pairs(coarse) * 9 / 8 + 1;
    known->second = largest_where(ceiling, [&](std::int64_t pairs) {
      return cost_({pairs, coarse}, /*recompute=*/false) <= peak() >> halvings;
    });
  }
  return std::min(known->second, most);
}

std::vector<Pass> PassPlanner::cut(std::span<const Pair> batch, int halvings) {
  std::vector<Pass> passes;
  while (!batch.empty()) {
    Lengths longest{};
    std::int64_t count = 0;
    for (const Pair& pair : batch) {
      longest = {std::max(longest.src, std::ssize(pair.src)),
                 std::max(longest.tgt, std::ssize(pair.tgt))};
      if (count >= capacity(longest, halvings)) break;
      ++count;
    }
    passes.push_back({batch.first(std::max<std::int64_t>(count, 1)), /*recompute=*/count == 0});
    batch = batch.subspan(passes.back().pairs.size());
  }
  return passes;
}

}  // namespace onmt
