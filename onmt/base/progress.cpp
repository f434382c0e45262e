#include "onmt/base/progress.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "onmt/base/log.h"
#include "onmt/base/units.h"
#include "onmt/base/utf8.h"

namespace onmt {
namespace {

using namespace std::chrono_literals;

constexpr auto kFirstDrawDelay = 500ms;
constexpr auto kDrawInterval = 100ms;
constexpr int kBarCells = 20;

bool can_redraw() {
  const char* terminal = std::getenv("TERM");
  return isatty(STDERR_FILENO) == 1 &&
         (terminal == nullptr || std::string_view(terminal) != "dumb");
}

std::size_t terminal_columns() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

Progress::Progress(std::string label, std::string unit, std::optional<std::int64_t> total,
                   std::int64_t done)
    : label_(std::move(label)),
      unit_(std::move(unit)),
      total_(total),
      done_at_start_(done),
      done_(done),
      on_terminal_(can_redraw()),
      next_draw_(start_ + kFirstDrawDelay) {}

Progress::~Progress() {
  if (drawn_) log::set_status("");
}

void Progress::advance(std::int64_t count) {
  done_ += count;
  if (!on_terminal_) return;
  const auto now = Clock::now();
  if (now < next_draw_) return;
  next_draw_ = now + kDrawInterval;
  drawn_ = true;
  // A line that wraps could not be erased.
  const std::string text = describe(std::chrono::duration<double>(now - start_).count());
  log::set_status(cut_utf8(text, terminal_columns() - 1));
}

std::string Progress::describe(double seconds) const {
  const double rate = seconds > 0 ? static_cast<double>(done_ - done_at_start_) / seconds : 0;
  const std::string speed = fmt::format("{:.{}f}/s", rate, rate < 1 ? 2 : rate < 100 ? 1 : 0);
  if (!total_ || *total_ <= 0 || done_ > *total_) {
    return fmt::format("{} {} {}, {}, {}", label_, done_, unit_, speed, format_duration(seconds));
  }
  const double share = static_cast<double>(done_) / static_cast<double>(*total_);
  const std::string bar(static_cast<std::size_t>(std::max(share, 0.0) * kBarCells), '=');
  const std::string left = rate > 0 ? format_duration((*total_ - done_) / rate) : "?";
  return fmt::format("{} [{:<{}}] {}/{} {}, {}, {} left", label_, bar, kBarCells, done_, *total_,
                     unit_, speed, left);
}

}  // namespace onmt
