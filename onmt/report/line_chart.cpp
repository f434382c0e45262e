#include "onmt/report/line_chart.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "onmt/report/markup.h"

namespace onmt {
namespace {

constexpr double kWidth = 480;
constexpr double kHeight = 270;
constexpr double kLeft = 56;
constexpr double kRight = kWidth - 20;
constexpr double kTop = 10;
constexpr double kBottom = kHeight - 26;
constexpr std::size_t kMostDots = 40;
constexpr double kLargest = 1e30;  // Keeps the arithmetic finite whatever a diverged run wrote.

// A range widened to whole ticks of 1, 2 or 5 times a power of ten.
class Axis {
 public:
  Axis(double low, double high, double least_span) {
    constexpr double kMostTicks = 6;
    const double span = std::max({high - low, std::abs(high) / 100, least_span});
    const double power = std::pow(10, std::floor(std::log10(span / kMostTicks)));
    for (const double multiple : {10, 5, 2, 1}) {
      if (span / (multiple * power) <= kMostTicks) tick_ = multiple * power;
    }
    first_ = std::floor(low / tick_);
    intervals_ = std::max(1, static_cast<int>(std::ceil(high / tick_ - 1e-9) - first_));
  }

  int intervals() const { return intervals_; }
  double tick(int index) const { return (first_ + index) * tick_; }
  double place(double value, double from, double to) const {
    return std::lerp(from, to, (value / tick_ - first_) / intervals_);
  }

  std::string label(int index) const {
    const double value = tick(index);
    if (value != 0 && tick_ >= 1e6 && tick_ < 1e9) return fmt::format("{:g}M", value / 1e6);
    if (value != 0 && tick_ >= 1e3 && tick_ < 1e6) return fmt::format("{:g}k", value / 1e3);
    return fmt::format("{:g}", value);
  }

 private:
  double tick_ = 1;
  double first_ = 0;
  int intervals_ = 1;
};

double bounded(double value) { return std::clamp(value, -kLargest, kLargest); }

// Keeps the ends, and the lowest and highest point of each run of neighbours.
std::vector<ChartPoint> thin(const std::vector<ChartPoint>& points) {
  constexpr std::size_t kRuns = 300;
  if (points.size() <= 2 * kRuns) return points;
  std::vector<ChartPoint> kept{points.front()};
  for (std::size_t run = 0; run < kRuns; ++run) {
    const auto [low, high] = std::ranges::minmax_element(
        points.begin() + run * points.size() / kRuns,
        points.begin() + (run + 1) * points.size() / kRuns, {}, &ChartPoint::y);
    kept.push_back(*std::min(low, high));
    kept.push_back(*std::max(low, high));
  }
  kept.push_back(points.back());
  return kept;
}

std::string draw_axes(const Axis& x, const Axis& y) {
  std::string svg;
  for (int i = 0; i <= y.intervals(); ++i) {
    const double at = y.place(y.tick(i), kBottom, kTop);
    svg += fmt::format(R"(<path class="grid" d="M{} {:.1f}H{}"/>)"
                       R"(<text class="tick" x="{}" y="{:.1f}" text-anchor="end">{}</text>)",
                       kLeft, at, kRight, kLeft - 6, at + 4, y.label(i));
  }
  for (int i = 0; i <= x.intervals(); ++i) {
    svg += fmt::format(R"(<text class="tick" x="{:.1f}" y="{}" text-anchor="middle">{}</text>)",
                       x.place(x.tick(i), kLeft, kRight), kBottom + 18, x.label(i));
  }
  return svg;
}

std::string draw_line(const ChartLine& line, const Axis& x, const Axis& y) {
  const std::string name = escape_markup(line.name);
  std::string corners;
  std::string dots;
  for (const ChartPoint& point : thin(line.points)) {
    const double across = x.place(bounded(point.x), kLeft, kRight);
    const double down = y.place(bounded(point.y), kBottom, kTop);
    corners += fmt::format("{:.1f},{:.1f} ", across, down);
    if (line.points.size() > kMostDots) continue;
    dots += fmt::format(R"(<circle class="dot" cx="{:.1f}" cy="{:.1f}" r="2.5">)"
                        "<title>{}: {:.4g} at {:.8g}</title></circle>",
                        across, down, name, point.y, point.x);
  }
  if (line.best) {
    dots += fmt::format(R"(<circle class="ring" cx="{:.1f}" cy="{:.1f}" r="6.5">)"
                        "<title>{}: {:.4g} at its best checkpoint</title></circle>",
                        x.place(bounded(line.best->x), kLeft, kRight),
                        y.place(bounded(line.best->y), kBottom, kTop), name, line.best->y);
  }
  return fmt::format(R"(<g class="{}"><polyline class="line" points="{}"><title>{}</title>)"
                     "</polyline>{}</g>\n",
                     line.css_class, corners, name, dots);
}

}  // namespace

std::string line_chart_svg(std::span<const ChartLine> lines, Baseline baseline) {
  double right = 0;
  double low = baseline == Baseline::zero ? 0 : kLargest;
  double high = -kLargest;
  for (const ChartLine& line : lines) {
    for (const ChartPoint& point : line.points) {
      right = std::max(right, bounded(point.x));
      low = std::min(low, bounded(point.y));
      high = std::max(high, bounded(point.y));
    }
  }
  high = std::max(high, low);
  const Axis x(0, right, 5);
  const Axis y(low, high, low == 0 && high == 0 ? 5 : std::numeric_limits<float>::min());

  std::string svg = fmt::format("<svg viewBox=\"0 0 {} {}\" role=\"img\">\n", kWidth, kHeight);
  svg += draw_axes(x, y);
  for (const ChartLine& line : lines) svg += draw_line(line, x, y);
  return svg + "</svg>";
}

}  // namespace onmt
