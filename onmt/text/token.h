#pragma once

#include <cstdint>
#include <vector>

namespace onmt {

using TokenId = std::int32_t;
using TokenIds = std::vector<TokenId>;

// The target vocabulary's control tokens, as the model needs them.
struct SpecialIds {
  TokenId start = 2;  // What the decoder reads first.
  TokenId end = 3;
  TokenId unknown = 0;
};

}  // namespace onmt
