#include "onmt/report/heat_map.h"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "onmt/base/utf8.h"
#include "onmt/report/markup.h"

namespace onmt {
namespace {

constexpr std::size_t kCell = 22;
constexpr std::size_t kGap = 8;
constexpr std::size_t kLongestLabel = 48;
constexpr float kFaintest = 0.005F;  // Leaving out invisible cells keeps long sentences small.

constexpr std::string_view kFrame = R"svg(<svg xmlns="http://www.w3.org/2000/svg"
 width="{}" height="{}" font-family="monospace" font-size="13">
<rect width="100%" height="100%" fill="#fff"/>
<g transform="translate({} {})">
<rect width="{}" height="{}" fill="#f6f8fb" stroke="#ccd"/>
)svg";

std::string label(std::string_view token) {
  const std::string_view shown = cut_utf8(token, kLongestLabel);
  return escape_markup(shown) + (shown.size() < token.size() ? "…" : "");
}

// Counting bytes leaves room for the wide characters of East Asian scripts.
std::size_t margin_for(std::span<const std::string> tokens) {
  constexpr std::size_t kCharacterWidth = 8;
  std::size_t longest = 0;
  for (const std::string& token : tokens) longest = std::max(longest, token.size());
  return std::min(longest, kLongestLabel + 1) * kCharacterWidth + 2 * kGap;
}

}  // namespace

std::string heat_map_svg(std::span<const std::string> source_tokens,
                         std::span<const std::string> target_tokens,
                         std::span<const float> weights) {
  const std::size_t columns = source_tokens.size();
  const std::size_t rows = target_tokens.size();
  if (weights.size() != rows * columns) throw std::logic_error("attention does not fit its tokens");
  const std::size_t left = margin_for(target_tokens);
  const std::size_t top = margin_for(source_tokens);

  std::string svg;
  const auto out = std::back_inserter(svg);
  fmt::format_to(out, kFrame, left + columns * kCell + kGap, top + rows * kCell + kGap, left, top,
                 columns * kCell, rows * kCell);
  constexpr std::size_t kBaseline = kCell * 7 / 10;
  for (std::size_t column = 0; column < columns; ++column) {
    fmt::format_to(out, "<text transform=\"rotate(-90)\" x=\"{}\" y=\"{}\">{}</text>\n", kGap,
                   column * kCell + kBaseline, label(source_tokens[column]));
  }
  for (std::size_t row = 0; row < rows; ++row) {
    fmt::format_to(out, "<text text-anchor=\"end\" x=\"-{}\" y=\"{}\">{}</text>\n", kGap,
                   row * kCell + kBaseline, label(target_tokens[row]));
    for (std::size_t column = 0; column < columns; ++column) {
      const float weight = weights[row * columns + column];
      if (!(weight >= kFaintest)) continue;
      fmt::format_to(out,
                     R"(<rect x="{0}" y="{1}" width="{2}" height="{2}" fill="#0b4a9e" )"
                     "opacity=\"{3:.3f}\"><title>{3:.3f}</title></rect>\n",
                     column * kCell, row * kCell, kCell, weight);
    }
  }
  return svg + "</g>\n</svg>\n";
}

}  // namespace onmt
