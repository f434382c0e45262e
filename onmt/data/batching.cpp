#include "onmt/data/batching.h"

#include <algorithm>
#include <numeric>

#include "onmt/text/transform_options.h"

namespace onmt {

std::int64_t BatchLimit::cost(const Pair& pair) const {
  if (type == BatchType::sents) return 1;
  return std::max(std::ssize(pair.src), std::ssize(pair.tgt) + kBosAndEos);
}

std::vector<std::vector<std::size_t>> group_by_length(std::span<const Pair> pairs,
                                                      const BatchLimit& limit) {
  std::vector<std::size_t> order(pairs.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t i) {
    return std::tuple(pairs[i].src.size(), pairs[i].tgt.size(), i);
  });

  std::vector<std::vector<std::size_t>> batches;
  for (auto begin = order.begin(); begin != order.end();) {
    std::int64_t count = 1;
    for (std::int64_t widest = limit.cost(pairs[*begin]); count < order.end() - begin; ++count) {
      widest = std::max(widest, limit.cost(pairs[begin[count]]));
      if ((count + 1) * widest <= limit.size) continue;
      if (count > limit.multiple) count -= count % limit.multiple;
      break;
    }
    batches.emplace_back(begin, begin + count);
    begin += count;
  }
  return batches;
}

std::int64_t bytes_held(const Pair& pair) {
  return sizeof(Pair) + (pair.src.capacity() + pair.tgt.capacity()) * sizeof(TokenId) +
         pair.links.capacity() * sizeof(Link);
}

}  // namespace onmt
