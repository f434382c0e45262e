#pragma once

#include <bit>
#include <cstdint>

#include "onmt/base/random.h"

namespace onmt {

// The item at `position` in a shuffle of 0 .. size-1, found without storing the shuffle. A Feistel
// network permutes the next power of four, and is repeated until it lands inside the range.
constexpr std::int64_t shuffled(std::int64_t position, std::int64_t size, std::uint64_t key) {
  constexpr int kRounds = 8;
  const int half = (static_cast<int>(std::bit_width<std::uint64_t>(size)) + 1) / 2;
  const std::uint64_t mask = (std::uint64_t{1} << half) - 1;
  std::uint64_t item = position;
  do {
    for (int round = 0; round < kRounds; ++round) {
      const std::uint64_t left = item >> half;
      const std::uint64_t right = item & mask;
      item = right << half | ((left + derive_key(key, round, right)) & mask);
    }
  } while (item >= static_cast<std::uint64_t>(size));
  return static_cast<std::int64_t>(item);
}

}  // namespace onmt
