#include "onmt/report/run_report.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

#include "onmt/base/atomic_file.h"
#include "onmt/base/units.h"
#include "onmt/report/line_chart.h"
#include "onmt/report/markup.h"
#include "onmt/report/run_metrics.h"

namespace onmt {
namespace {

constexpr std::size_t kColours = 8;
constexpr std::string_view kAbsent = "–";

constexpr std::string_view kHead = R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Training runs</title>
<style>
:root { color-scheme: light dark; --rule: #8884; }
body { font: 15px/1.45 system-ui, sans-serif; max-width: 1400px; margin: 2rem auto; padding: 0 1.5rem; }
h2 { font-size: 1.15rem; margin: 2rem 0 .5rem; }
.table { overflow-x: auto; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: .35rem 1.5rem .35rem 0; border-bottom: 1px solid var(--rule); text-align: left;
  vertical-align: top; }
code { white-space: pre-wrap; overflow-wrap: anywhere; }
.charts { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(380px, 100%), 1fr));
  gap: 1.5rem; }
figure { margin: 0; }
small { opacity: .7; }
.grid { stroke: var(--rule); }
.tick { fill: currentColor; opacity: .7; font-size: 12px; }
.line { fill: none; stroke: var(--run); stroke-width: 1.6; stroke-linejoin: round; }
.line:hover { stroke-width: 3.5; }
.dot { fill: var(--run); }
.plan .line { stroke-dasharray: 5 4; }
.plan .dot { fill: none; }
.key { display: inline-block; width: .8em; height: .8em; margin-right: .45em; border-radius: 2px;
  background: var(--run); }
.run0 { --run: #2f7fd8; } .run1 { --run: #e8710a; } .run2 { --run: #12a072; }
.run3 { --run: #d8489a; } .run4 { --run: #8f6be0; } .run5 { --run: #b89a00; }
.run6 { --run: #1fb0c8; } .run7 { --run: #8a8a8a; }
</style>
<h1>Training runs</h1>
)";

struct ChartKind {
  std::string_view title;
  std::string_view note;
  const char* curve;
  Baseline baseline = Baseline::fitted;
  double unit = 1;
  const char* planned_curve = "";
};

constexpr auto kCharts = std::to_array<ChartKind>({
    {"Training loss", "cross-entropy per token", "train/xent"},
    {"Validation loss", "cross-entropy per token", "valid/xent"},
    {"Validation accuracy", "percent of tokens", "valid/acc"},
    {"BLEU", "on the validation set", "valid/BLEU"},
    {"chrF", "on the validation set", "valid/chrF"},
    {"TER", "lower is better", "valid/TER"},
    {"Learning rate", "", "train/lr", Baseline::zero},
    {"Throughput", "target tokens a second", "train/tgt_tokens_per_second", Baseline::zero},
    {"Peak memory", "GB; the plan is dashed", "train/peak_bytes", Baseline::zero, 1e9,
     "plan/peak_bytes"},
});

struct Run : RunMetrics {
  std::string css_class;

  std::string label() const {
    return fmt::format(R"(<span class="key {}"></span>{})", css_class, escape_markup(save_model));
  }
};

std::vector<Run> read_runs(std::span<const std::string> arguments) {
  std::vector<std::string> paths;
  std::vector<Run> runs;
  for (const std::string& argument : arguments) {
    for (const std::string& path : find_metrics_files(argument)) {
      const auto is_this = [&](const std::string& seen) { return same_file(seen, path); };
      if (std::ranges::any_of(paths, is_this)) continue;
      paths.push_back(path);
      runs.push_back({read_run_metrics(path), fmt::format("run{}", runs.size() % kColours)});
    }
  }
  return runs;
}

using Row = std::vector<std::string>;

// The cells are markup. The first row and the first column are headings.
std::string table(const std::vector<Row>& rows) {
  std::string html = "<div class=\"table\"><table>\n";
  for (const Row& row : rows) {
    html += "<tr>";
    for (const std::string& cell : row) {
      const bool heading = &row == &rows.front() || &cell == &row.front();
      html += fmt::format("<{0}>{1}</{0}>", heading ? "th" : "td", cell);
    }
    html += "</tr>\n";
  }
  return html + "</table></div>\n";
}

template <class Order>
std::string best_of(const Curve& curve, Order better) {
  if (curve.empty()) return std::string(kAbsent);
  const auto [step, value] = *std::ranges::min_element(curve, better, &Curve::value_type::second);
  return fmt::format("{:.2f} <small>at {}</small>", value, step);
}

std::string median_of(const Curve& curve) {
  if (curve.empty()) return std::string(kAbsent);
  std::vector<double> values;
  for (const auto& [step, value] : curve) values.push_back(value);
  std::ranges::sort(values);
  return fmt::format("{:.0f}", values[values.size() / 2]);
}

std::string most_bytes(const Curve& curve) {
  if (curve.empty()) return std::string(kAbsent);
  const double most = std::ranges::max_element(curve, {}, &Curve::value_type::second)->second;
  return format_bytes(static_cast<std::int64_t>(std::clamp(most, 0.0, 1e18)));
}

std::string summary(const std::vector<Run>& runs) {
  std::vector<Row> rows{{"Run", "Steps", "Best perplexity", "Best BLEU", "Target tokens/s",
                         "Peak memory", "Planned"}};
  for (const Run& run : runs) {
    const Curve& steps = run.curve("train/step");
    rows.push_back({run.label(), std::to_string(steps.empty() ? 0 : steps.rbegin()->first),
                    best_of(run.curve("valid/ppl"), std::less()),
                    best_of(run.curve("valid/BLEU"), std::greater()),
                    median_of(run.curve("train/tgt_tokens_per_second")),
                    most_bytes(run.curve("train/peak_bytes")),
                    most_bytes(run.curve("plan/peak_bytes"))});
  }
  return table(rows);
}

// Empty if no run has the numbers.
std::string chart(const ChartKind& kind, const std::vector<Run>& runs) {
  std::vector<ChartLine> lines;
  const auto add = [&](const Curve& curve, ChartLine line) {
    for (const auto& [step, value] : curve) {
      line.points.push_back({static_cast<double>(step), value / kind.unit});
    }
    if (!curve.empty()) lines.push_back(std::move(line));
  };
  for (const Run& run : runs) {
    add(run.curve(kind.curve), {run.save_model, run.css_class});
    add(run.curve(kind.planned_curve), {run.save_model + ", planned", run.css_class + " plan"});
  }
  if (lines.empty()) return {};
  return fmt::format("<figure><figcaption><b>{}</b> <small>{}</small></figcaption>\n{}</figure>\n",
                     kind.title, kind.note, line_chart_svg(lines, kind.baseline));
}

// One run has nothing to differ from, and so shows all its settings.
std::string settings(const std::vector<Run>& runs) {
  std::set<std::string> keys;
  std::vector<Row> rows{{"Setting"}};
  for (const Run& run : runs) {
    for (const auto& [key, value] : run.settings) keys.insert(key);
    rows.front().push_back(run.label());
  }
  for (const std::string& key : keys) {
    Row row{escape_markup(key)};
    for (const Run& run : runs) {
      const auto found = run.settings.find(key);
      row.push_back(found == run.settings.end()
                        ? std::string(kAbsent)
                        : fmt::format("<code>{}</code>", escape_markup(found->second)));
    }
    const bool agree = std::equal(row.begin() + 2, row.end(), row.begin() + 1);
    if (runs.size() == 1 || !agree) rows.push_back(std::move(row));
  }
  return fmt::format("<h2>Settings{}</h2>\n{}", runs.size() == 1 ? "" : " that differ",
                     rows.size() == 1 ? "<p>None.</p>\n" : table(rows));
}

}  // namespace

std::string run_report_html(std::span<const std::string> runs) {
  const std::vector<Run> read = read_runs(runs);
  std::string charts;
  for (const ChartKind& kind : kCharts) charts += chart(kind, read);
  return fmt::format("{}{}<h2>By step</h2>\n<div class=\"charts\">\n{}</div>\n{}</html>\n", kHead,
                     summary(read), charts, settings(read));
}

}  // namespace onmt
