#pragma once

#include <cstdint>
#include <vector>

#include "onmt/text/token.h"

namespace onmt {

// A word alignment, in token positions counted from 0.
struct Link {
  int src = 0;
  int tgt = 0;
};

// One example as the model sees it, without start or end tokens.
struct Pair {
  TokenIds src;
  TokenIds tgt;
  std::uint64_t key = 0;  // From (seed, corpus, epoch, line); its dropout masks follow from this.
  std::vector<Link> links;
};

using Batch = std::vector<Pair>;

}  // namespace onmt
