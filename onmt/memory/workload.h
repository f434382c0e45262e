#pragma once

#include <cstdint>
#include <vector>

#include "onmt/data/batching.h"
#include "onmt/text/sides.h"

namespace onmt {

using Lengths = Sided<std::int64_t>;  // In tokens, without markers.

// A pass of equally long pairs. No pass of as many pairs, none longer, needs more memory.
struct PassShape {
  std::int64_t pairs = 0;
  Lengths lengths{};

  Batch example() const;
  bool operator==(const PassShape&) const = default;
};

// Every pass that a run can meet.
struct Workload {
  std::int64_t pairs = 0;
  std::int64_t padded_tokens = 0;  // Counted as batch_size counts. One pair alone may exceed it.
  Lengths longest{};

  // Sentence batches do not bound the tokens, so each pair is allowed `typical_length` of them.
  static Workload of(const BatchLimit& batch, Lengths longest, std::int64_t typical_length);

  // The most pairs of these lengths in one pass; at least 1.
  std::int64_t most_pairs(Lengths lengths) const;

  // Full passes, from the most pairs to the longest. The worst pass is among or close to them.
  std::vector<PassShape> extremes() const;
};

}  // namespace onmt
