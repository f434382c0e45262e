#include "onmt/data/tally.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <numeric>
#include <vector>

namespace onmt {

std::string_view describe(Drop reason) {
  constexpr std::array<std::string_view, kDropReasons> kDescriptions = {
      "an empty side",   "invalid UTF-8",        "a line over 1 MiB",
      "not two columns", "a transform drops it", "too long for the memory plan"};
  return kDescriptions[static_cast<std::size_t>(reason)];
}

std::int64_t Tally::add_drop(Drop reason, const std::string& filter_reason) {
  if (reason == Drop::filtered) ++filtered[filter_reason];
  return ++(*this)[reason];
}

Tally& Tally::operator+=(const Tally& other) {
  kept += other.kept;
  truncated += other.truncated;
  for (std::size_t i = 0; i < kDropReasons; ++i) drops[i] += other.drops[i];
  for (const auto& [reason, count] : other.filtered) filtered[reason] += count;
  return *this;
}

std::int64_t Tally::dropped() const {
  return std::accumulate(drops.begin(), drops.end(), std::int64_t{0});
}

std::string Tally::str() const {
  std::vector<std::string> reasons;
  for (std::size_t i = 0; i < kDropReasons; ++i) {
    if (Drop(i) == Drop::filtered) {
      for (const auto& [reason, count] : filtered)
        reasons.push_back(fmt::format("{}: {}", reason, count));
    } else if (drops[i] > 0)
      reasons.push_back(fmt::format("{}: {}", describe(Drop(i)), drops[i]));
  }
  std::string text = fmt::format("read {} = kept {} + dropped {}", read(), kept, dropped());
  if (!reasons.empty()) text += fmt::format(" ({})", fmt::join(reasons, ", "));
  if (truncated > 0) text += fmt::format("; {} of the kept were truncated", truncated);
  return text;
}

}  // namespace onmt
