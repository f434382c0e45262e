#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

namespace onmt {

struct ChartPoint {
  double x;
  double y;
};

struct ChartLine {
  std::string name;
  std::string css_class;           // The page gives each class its colour.
  std::vector<ChartPoint> points;  // By rising x.
  std::optional<ChartPoint> best;  // Gets a ring.
};

enum class Baseline { zero, fitted };

// An <svg> element for a page that styles the classes grid, tick, line, dot and ring. A long line
// is thinned to what the picture can show, keeping its spikes.
std::string line_chart_svg(std::span<const ChartLine> lines, Baseline baseline);

}  // namespace onmt
