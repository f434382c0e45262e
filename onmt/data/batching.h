#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "onmt/data/batch.h"

namespace onmt {

enum class BatchType { sents, tokens };

struct BatchLimit {
  BatchType type = BatchType::sents;
  std::int64_t size = 1;
  int multiple = 1;  // Of the number of sentences.

  // What one sentence counts towards `size` when no other in its batch is longer. As in
  // OpenNMT-py, padding and the target's two special tokens count.
  std::int64_t cost(const Pair& pair) const;
};

// Groups pairs of like length, and returns each batch as indices into `pairs`, shortest first.
// A pair that is over the limit by itself gets a batch of its own.
std::vector<std::vector<std::size_t>> group_by_length(std::span<const Pair> pairs,
                                                      const BatchLimit& limit);

// What a pair takes up in memory, give or take the allocator's rounding.
std::int64_t bytes_held(const Pair& pair);

}  // namespace onmt
