#pragma once

#include <compare>
#include <cstdint>
#include <limits>
#include <string>
#include <string_view>

namespace onmt {

// Written as "22GB" (powers of 1,000), "8GiB" (powers of 1,024) or a plain count.
struct ByteSize {
  std::int64_t bytes = 0;

  auto operator<=>(const ByteSize&) const = default;
};

// The values that a numeric option takes.
struct Range {
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();
  bool excludes_low = false;

  bool contains(double value) const;
  std::string str() const;  // Such as "at least 1"; empty if there is no bound.
};

inline Range at_least(double low) { return {.low = low}; }
inline Range above(double low) { return {.low = low, .excludes_low = true}; }
inline Range within(double low, double high) { return {.low = low, .high = high}; }

// Single values to and from text. parse() says whether the text was valid; print() gives YAML that
// parses to the same value.
namespace scalar {

bool parse(std::string_view text, bool& value);
bool parse(std::string_view text, int& value);
bool parse(std::string_view text, std::int64_t& value);
bool parse(std::string_view text, double& value);
bool parse(std::string_view text, std::string& value);
bool parse(std::string_view text, ByteSize& value);

std::string print(bool value);
std::string print(int value);
std::string print(std::int64_t value);
std::string print(double value);
std::string print(const std::string& value);
std::string print(ByteSize value);

}  // namespace scalar
}  // namespace onmt
