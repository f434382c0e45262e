#include "onmt/report/run_report.h"

#include <fmt/format.h>

#include "onmt/report/line_chart.h"
#include "onmt/report/run_metrics.h"
#include "tests/support/files.h"
#include "tests/support/refusal.h"

namespace onmt {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using testing::IsRefused;
using ::testing::Not;

TEST(RunMetrics, AResumeReplacesTheStepsThatItTakesAgain) {
  const testing::TempDir folder;
  const RunMetrics run = read_run_metrics(folder.write("m.metrics.jsonl", R"(
{"event":"plan","peak_bytes":100,"settings":{"seed":"1"}}
{"event":"train","step":1,"xent":9}
{"event":"train","step":2,"xent":8}
{"event":"train","step":3,"xent":7}
{"event":"valid","step":3,"ppl":50}
{"event":"tra
{"event":"plan","peak_bytes":200,"settings":{"seed":"2"}}
{"event":"train","step":2,"xent":6,"acc":null}
{"event":"train","st)"));
  EXPECT_EQ(run.curve("train/xent"), (Curve{{1, 9}, {2, 6}}));
  EXPECT_EQ(run.curve("plan/peak_bytes"), (Curve{{1, 100}, {2, 200}}));
  EXPECT_EQ(run.curve("valid/ppl"), Curve());
  EXPECT_EQ(run.curve("train/acc"), Curve());
  EXPECT_EQ(run.settings.at("seed"), "2");
}

TEST(RunMetrics, TimeGoesOnOverAResume) {
  const testing::TempDir folder;
  const RunMetrics run = read_run_metrics(folder.write("m.metrics.jsonl", R"(
{"event":"plan"}
{"event":"train","step":10,"seconds":4}
{"event":"train","step":20,"seconds":10}
{"event":"plan"}
{"event":"best","step":10,"criterion":"ppl"}
{"event":"train","step":30,"seconds":5}
{"event":"train","step":40,"seconds":11})"));
  EXPECT_EQ(run.curve("train/seconds"), (Curve{{10, 4}, {20, 10}, {30, 15}, {40, 21}}));
  EXPECT_EQ(run.seconds_at(5), 2);
  EXPECT_EQ(run.seconds_at(35), 18);
  EXPECT_EQ(RunMetrics().seconds_at(5), std::nullopt);
}

TEST(RunReport, MarksTheBestCheckpointAndWhatChangedInTheSamples) {
  const testing::TempDir folder;
  const auto validation = [](int step, int bleu, const char* translation) {
    return fmt::format(R"({{"event":"valid","step":{},"BLEU":{},"samples":[{{"line":7,)"
                       R"("source":"<i>","reference":"<u>","translation":"{}"}}]}})"
                       "\n",
                       step, bleu, translation);
  };
  folder.write("m.metrics.jsonl",
               validation(1, 10, "ein Hund") + validation(2, 30, "ein <script> Hund") +
                   R"({"event":"best","step":2,"criterion":"BLEU","checkpoint":"m_step_2"})"
                   "\n" +
                   validation(3, 20, "ein Hund") + R"({"event":"train","step":3,"seconds":900})");
  const std::string page = run_report_html(std::vector<std::string>{folder.path()});
  for (const char* part :
       {"<code>m_step_2</code><br><small>by BLEU, 30.00", "30 at its best checkpoint",
        "minutes of training", ": 30 at 10<", "ein <mark>&#60;script&#62;</mark> Hund", "Line 7"}) {
    EXPECT_THAT(page, HasSubstr(part));
  }
  for (const char* absent : {"<script", "<i>", "<u>"}) EXPECT_THAT(page, Not(HasSubstr(absent)));
}

TEST(RunMetrics, ARunIsAFileAPrefixOrAFolder) {
  const testing::TempDir folder;
  const std::string first = folder.write("a.metrics.jsonl", "");
  const std::string second = folder.write("b/m.metrics.jsonl", "");
  EXPECT_THAT(find_metrics_files(first), ElementsAre(first));
  EXPECT_THAT(find_metrics_files(folder / "a"), ElementsAre(first));
  EXPECT_THAT(find_metrics_files(folder.path()), ElementsAre(first, second));
  EXPECT_THAT([&] { find_metrics_files(folder / "c"); }, IsRefused("no run found"));
  EXPECT_THAT([&] { read_run_metrics(folder.write("c.yaml", "seed: 1\n")); },
              IsRefused("c.yaml:1:"));
}

TEST(RunReport, ShowsWhatDiffersAndKeepsTextAsText) {
  const testing::TempDir folder;
  folder.write("<i>.metrics.jsonl",
               R"({"event":"plan","settings":{"agreed":"1","<u>":"<script>"}}
{"event":"valid","step":5,"BLEU":31.25}
{"event":"valid","step":9,"BLEU":30})");
  folder.write("b.metrics.jsonl", R"({"event":"plan","settings":{"agreed":"1"}})");
  const std::string page = run_report_html(std::vector<std::string>{folder.path()});
  EXPECT_THAT(page, HasSubstr("&#60;script&#62;"));
  EXPECT_THAT(page, HasSubstr("31.25 <small>at 5"));
  EXPECT_THAT(page, HasSubstr("<b>BLEU</b>"));
  for (const char* absent : {"<script", "<i>", "<u>", "agreed", "chrF"}) {
    EXPECT_THAT(page, Not(HasSubstr(absent)));
  }
}

TEST(LineChart, ALongLineIsThinnedButKeepsItsSpike) {
  std::vector<ChartLine> lines(1);
  for (int step = 0; step < 100'000; ++step) lines[0].points.push_back({1.0 * step, 1});
  lines[0].points[54'321].y = 10;
  const std::string svg = line_chart_svg(lines, Baseline::zero);
  EXPECT_LT(svg.size(), 20'000U);
  EXPECT_THAT(svg, HasSubstr(",10.0 "));  // The top of the plot.
}

TEST(LineChart, FlatAndExtremeLinesHaveFiniteCoordinates) {
  for (const double value : {0.0, 3.0, -1e308, 1e308, 1e-320}) {
    const std::vector<ChartLine> lines{{.points = {{0, value}}}};
    for (const Baseline baseline : {Baseline::zero, Baseline::fitted}) {
      EXPECT_THAT(line_chart_svg(lines, baseline), Not(::testing::ContainsRegex("nan|inf")));
    }
  }
}

}  // namespace
}  // namespace onmt
