#pragma once

// The counter-based generator behind dropout, which every kernel must follow bit for bit:
//
//   seed = hash(row key + dropout id + head * kHeadStride)
//   keep = hash(seed + column * kColumnStride) >> 8  >=  threshold(rate)
//
// Our GPU kernels read this file too, so it includes nothing.
namespace onmt::ops::dropout_hash {

// Chris Wellons's "lowbias32" constants.
inline constexpr unsigned kFirstFactor = 0x7feb352d;
inline constexpr unsigned kSecondFactor = 0x846ca68b;

inline constexpr unsigned kColumnStride = 0x9e3779b9;
inline constexpr unsigned kHeadStride = 0x85ebca6b;

constexpr unsigned hash(unsigned x) {
  x = (x ^ (x >> 16)) * kFirstFactor;
  x = (x ^ (x >> 15)) * kSecondFactor;
  return x ^ (x >> 16);
}

constexpr int threshold(float rate) { return static_cast<int>(rate * 0x1p24F); }

}  // namespace onmt::ops::dropout_hash
