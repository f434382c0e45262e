#include "onmt/base/atomic_file.h"
#include "onmt/base/log.h"
#include "onmt/commands/config.h"
#include "onmt/report/run_metrics.h"
#include "onmt/report/run_report.h"

namespace onmt {

void report_command(Arguments arguments) {
  std::vector<std::string> runs;
  std::string output = "report.html";
  OptionSet options;
  options("runs", runs,
          "Metrics files, save_model prefixes or folders; they may come first, without -runs.");
  options("output", output, "The page to write; - is standard output.");

  std::vector<std::string> flags(arguments.begin(), arguments.end());
  if (!flags.empty() && !flags.front().starts_with('-')) flags.insert(flags.begin(), "-runs");
  if (!read_flags("onmt_report", "Compares training runs on one self-contained HTML page.", options,
                  flags, {"runs"})) {
    return;
  }
  for (const std::string& run : runs) require_distinct(output, find_metrics_files(run));
  write_file(output, run_report_html(runs));
  if (output != "-") log::info("Wrote {}", output);
}

}  // namespace onmt
