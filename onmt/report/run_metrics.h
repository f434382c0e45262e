#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace onmt {

using Curve = std::map<std::int64_t, double>;  // By step.

// What one <save_model>.metrics.jsonl says.
struct RunMetrics {
  std::string save_model;
  std::map<std::string, std::string> settings;  // Of the latest plan, as YAML.

  // By event and field, as in "valid/ppl". "plan/peak_bytes" is the plan in force at each report.
  std::map<std::string, Curve> curves;

  // Empty if the run has no such numbers.
  const Curve& curve(const std::string& name) const;
};

// Steps that a resumed run took again count as it took them last. A torn line is skipped, with a
// warning.
RunMetrics read_run_metrics(const std::string& path);

// `run` is a metrics file, a save_model prefix, or a folder that is searched for metrics files.
std::vector<std::string> find_metrics_files(const std::string& run);

}  // namespace onmt
