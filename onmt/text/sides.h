#pragma once

#include <array>
#include <string_view>

namespace onmt {

enum class Side { src, tgt };

inline constexpr std::array kSides = {Side::src, Side::tgt};

// As the side is called in option names.
constexpr std::string_view side_name(Side side) { return side == Side::src ? "src" : "tgt"; }

// One value for the source and one for the target.
template <class T>
struct Sided {
  T src;
  T tgt;

  T& operator[](Side side) { return side == Side::src ? src : tgt; }
  const T& operator[](Side side) const { return side == Side::src ? src : tgt; }
  bool operator==(const Sided&) const = default;
};

}  // namespace onmt
