#pragma once

#include <cstdint>

// The counter-based generator behind dropout, which every kernel must follow bit for bit:
//
//   seed = hash(row key + site + head * kHeadStride)
//   keep = hash(seed + column * kColumnStride) >> 8  >=  threshold(rate)
namespace onmt::ops::dropout_hash {

// Chris Wellons's "lowbias32" constants.
inline constexpr std::uint32_t kFirstFactor = 0x7feb352d;
inline constexpr std::uint32_t kSecondFactor = 0x846ca68b;

inline constexpr std::uint32_t kColumnStride = 0x9e3779b9;
inline constexpr std::uint32_t kHeadStride = 0x85ebca6b;

constexpr std::uint32_t hash(std::uint32_t x) {
  x = (x ^ (x >> 16)) * kFirstFactor;
  x = (x ^ (x >> 15)) * kSecondFactor;
  return x ^ (x >> 16);
}

constexpr std::int32_t threshold(float rate) { return static_cast<std::int32_t>(rate * 0x1p24F); }

}  // namespace onmt::ops::dropout_hash
