#include "onmt/report/comparison.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include "onmt/base/progress.h"

namespace onmt {

void Comparison::measure(Criterion criterion, const Metric& metric, int resamples) {
  constexpr std::size_t kLinesAtOnce = 1024;  // Workers idle while the last of these end.
  const std::size_t count = systems.front().lines.size();
  Progress progress(criterion_name(criterion), "lines", count);
  std::vector<std::vector<Metric::Counts>> counts(systems.size());
  for (std::size_t first = 0; first < count; first += kLinesAtOnce) {
    std::vector<ScoredLine> lines;
    for (std::size_t line = first; line < std::min(first + kLinesAtOnce, count); ++line) {
      ScoredLine scored{.source = source ? std::string_view(source->lines[line]) : ""};
      for (const ScoredFile& reference : references)
        scored.references.emplace_back(reference.lines[line]);
      for (const ScoredFile& system : systems)
        lines.emplace_back(scored).hypothesis = system.lines[line];
    }
    for (std::size_t index = 0; Metric::Counts& own : metric.count_lines(lines))
      counts[index++ % systems.size()].push_back(std::move(own));
    progress.advance(std::ssize(lines) / std::ssize(systems));
  }

  Column& column = columns.emplace_back(Column{criterion, metric.name(),
                                               signature(metric, references.size(), resamples),
                                               bootstrap(metric, counts, resamples)});
  for (const std::vector<Metric::Counts>& lines : counts) {
    std::vector<double>& scores = column.scores.emplace_back();
    for (const Metric::Counts& line : lines) scores.push_back(metric.score_of_line(line));
  }
}

std::string Comparison::as_text() const {
  std::string text;
  for (const Column& column : columns) {
    const int decimals = row_of(column.criterion).decimals;
    text += fmt::format("{}|{}\n", column.name, column.signature);
    for (std::size_t system = 0; system < systems.size(); ++system) {
      const auto& [score, margin, p_value] = column.estimates[system];
      text += fmt::format("  {:6.{}f} ± {:.{}f}  {}", score, decimals, margin, decimals,
                          systems[system].name);
      if (p_value) {
        text += fmt::format("  ({:+.{}f}, p = {:.3f}: {})", score - column.estimates.front().score,
                            decimals, *p_value,
                            *p_value < kSignificant ? "significant" : "may be chance");
      }
      text += '\n';
    }
  }
  return text;
}

std::string Comparison::as_json() const {
  using nlohmann::ordered_json;
  ordered_json all;
  for (std::size_t system = 0; system < systems.size(); ++system) {
    ordered_json record{{"system", systems[system].name}};
    for (const Column& column : columns)
      record[criterion_name(column.criterion)] = column.estimates[system].score;
    for (const Column& column : columns) {
      const char* key = criterion_name(column.criterion);
      const Estimate& estimate = column.estimates[system];
      record["margin"][key] = estimate.margin;
      if (estimate.p_value) record["p_value"][key] = *estimate.p_value;
      record["signature"][key] = column.signature;
    }
    all.push_back(std::move(record));
  }
  return all.dump(2, ' ', false, ordered_json::error_handler_t::replace) + '\n';
}

// Systems go by their numbers, since a spreadsheet could take a file's name for a formula.
std::string Comparison::line_scores() const {
  std::string text = "line\tsystem";
  for (const Column& column : columns)
    text += fmt::format("\t{}", criterion_name(column.criterion));
  for (std::size_t line = 0; line < systems.front().lines.size(); ++line) {
    for (std::size_t system = 0; system < systems.size(); ++system) {
      text += fmt::format("\n{}\t{}", line + 1, system + 1);
      for (const Column& column : columns)
        text += fmt::format("\t{:.6f}", column.scores[system][line]);
    }
  }
  return text + '\n';
}

}  // namespace onmt
