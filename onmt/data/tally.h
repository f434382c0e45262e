#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace onmt {

// Why a pair is not trained on. A transform that has `filtered` it gives its own reason.
enum class Drop { empty, invalid_utf8, huge_line, not_two_columns, filtered, too_long_for_memory };

inline constexpr std::size_t kDropReasons = 6;

std::string_view describe(Drop reason);

// What became of a corpus's pairs.
struct Tally {
  std::int64_t kept = 0;
  std::int64_t truncated = 0;  // Among the kept.
  std::array<std::int64_t, kDropReasons> drops{};
  std::map<std::string, std::int64_t> filtered;  // Those drops again, by their reasons.

  // Returns how many have now been dropped in this way.
  std::int64_t add_drop(Drop reason, const std::string& filter_reason);

  std::int64_t& operator[](Drop reason) { return drops[static_cast<std::size_t>(reason)]; }
  std::int64_t operator[](Drop reason) const { return drops[static_cast<std::size_t>(reason)]; }

  Tally& operator+=(const Tally& other);

  std::int64_t dropped() const;
  std::int64_t read() const { return kept + dropped(); }

  // As in "read 100 = kept 97 + dropped 3 (an empty side: 1, over the length limit: 2)".
  std::string str() const;

  bool operator==(const Tally&) const = default;
};

}  // namespace onmt
