#include "onmt/memory/workload.h"

#include <set>

#include "onmt/text/transform_options.h"

namespace onmt {
namespace {

std::int64_t padded_length(Lengths lengths) {
  return std::max(lengths.src, lengths.tgt + kTargetMarkers);
}

}  // namespace

Batch PassShape::example() const {
  return Batch(pairs, {TokenIds(lengths.src), TokenIds(lengths.tgt)});
}

Workload Workload::of(const BatchLimit& batch, Lengths longest, std::int64_t typical_length) {
  if (batch.type == BatchType::tokens) return {batch.size, batch.size, longest};
  return {batch.size, batch.size * std::min(typical_length, padded_length(longest)), longest};
}

std::int64_t Workload::most_pairs(Lengths lengths) const {
  return std::clamp<std::int64_t>(padded_tokens / padded_length(lengths), 1, pairs);
}

std::vector<PassShape> Workload::extremes() const {
  const std::int64_t shortest = padded_length({1, 1});
  const std::int64_t top = padded_length(longest);
  // Where a side stops growing, and the lengths around it that fill a pass without remainder.
  std::set<std::int64_t> ladder;
  for (const std::int64_t corner : {top, longest.src, longest.tgt + kTargetMarkers}) {
    const std::int64_t count = std::max<std::int64_t>(padded_tokens / corner, 1);
    ladder.insert({corner, padded_tokens / count, padded_tokens / (count + 1)});
  }
  ladder.insert(padded_tokens / pairs);
  for (std::int64_t length = 2; length < top; length *= 2) ladder.insert(length);

  std::vector<PassShape> shapes;
  for (const std::int64_t rung : ladder) {
    const std::int64_t length = std::clamp(rung, shortest, top);
    const Lengths lengths{std::min(length, longest.src),
                          std::min(length - kTargetMarkers, longest.tgt)};
    const PassShape shape{most_pairs(lengths), lengths};
    if (shapes.empty() || shapes.back() != shape) shapes.push_back(shape);
  }
  return shapes;
}

}  // namespace onmt
