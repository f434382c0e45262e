#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

namespace onmt {

// A bar on standard error, with rate and time left. It appears only on a terminal and only once the
// work has proved slow, stays below the log, and leaves nothing behind. For use by one thread.
class Progress {
 public:
  // As in Progress("Translating", "lines", 3003). Work `done` earlier does not count in the rate.
  Progress(std::string label, std::string unit, std::optional<std::int64_t> total = std::nullopt,
           std::int64_t done = 0);
  ~Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  // Cheap enough to call for every line.
  void advance(std::int64_t count = 1);

  // What the bar says after so many seconds.
  std::string describe(double seconds) const;

 private:
  using Clock = std::chrono::steady_clock;

  std::string label_;
  std::string unit_;
  std::optional<std::int64_t> total_;
  std::int64_t done_at_start_;
  std::int64_t done_;
  bool on_terminal_;
  bool drawn_ = false;
  Clock::time_point start_ = Clock::now();
  Clock::time_point next_draw_;
};

}  // namespace onmt
