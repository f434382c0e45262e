#pragma once

#include <cstdint>
#include <string_view>

namespace onmt {

// The SplitMix64 finaliser: every input bit reaches every output bit.
constexpr std::uint64_t scramble(std::uint64_t x) {
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
  return x ^ (x >> 31);
}

inline constexpr std::uint64_t kGoldenGamma = 0x9e3779b97f4a7c15;

// Names a random stream by what it is for, as in derive_key(seed, corpus, epoch, line). Nothing
// random depends on threads, timing or earlier draws, so no generator state is ever saved.
template <class... Parts>
constexpr std::uint64_t derive_key(std::uint64_t key, Parts... parts) {
  ((key = scramble(scramble(key + kGoldenGamma) ^ static_cast<std::uint64_t>(parts))), ...);
  return key;
}

constexpr std::uint64_t derive_key_from_text(std::uint64_t key, std::string_view text) {
  for (const char letter : text) key = derive_key(key, static_cast<unsigned char>(letter));
  return key;
}

// The same numbers on every platform, which the standard distributions do not promise.
class RandomStream {
 public:
  explicit constexpr RandomStream(std::uint64_t key) : state_(key) {}

  constexpr std::uint64_t next() { return scramble(state_ += kGoldenGamma); }

  // In [0, 1).
  constexpr double uniform() { return static_cast<double>(next() >> 11) * 0x1p-53; }

  // In [0, bound). The bias is below bound / 2^64.
  constexpr std::int64_t below(std::int64_t bound) {
    return static_cast<std::int64_t>(next() % static_cast<std::uint64_t>(bound));
  }

 private:
  std::uint64_t state_;
};

}  // namespace onmt
