#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace onmt {

using Curve = std::map<std::int64_t, double>;  // By step.

// The checkpoint that validated best.
struct BestCheckpoint {
  std::int64_t step = 0;
  std::string criterion;  // As in early_stopping_criteria.
  std::string path;
};

// A line of the validation corpus.
struct SampleLine {
  std::int64_t number = 0;
  std::string source;
  std::string reference;

  auto operator<=>(const SampleLine&) const = default;
};

// What one <save_model>.metrics.jsonl says.
struct RunMetrics {
  std::string save_model;
  std::map<std::string, std::string> settings;  // Of the latest plan, as YAML.

  // By event and field, as in "valid/ppl". "plan/peak_bytes" is the plan in force at each report.
  // "train/seconds" goes on over resumes.
  std::map<std::string, Curve> curves;

  std::optional<BestCheckpoint> best;
  std::map<SampleLine, std::map<std::int64_t, std::string>> translations;  // By step.

  // Empty if the run has no such numbers.
  const Curve& curve(const std::string& name) const;

  // How long it had trained at this step, estimated between reports. Nothing before any report.
  std::optional<double> seconds_at(std::int64_t step) const;
};

// Steps that a resumed run took again count as it took them last. A torn line is skipped, with a
// warning.
RunMetrics read_run_metrics(const std::string& path);

// `run` is a metrics file, a save_model prefix, or a folder that is searched for metrics files.
std::vector<std::string> find_metrics_files(const std::string& run);

}  // namespace onmt
