#include "onmt/report/run_metrics.h"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <utility>

#include "onmt/base/line_reader.h"
#include "onmt/base/log.h"

namespace onmt {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

constexpr std::string_view kSuffix = ".metrics.jsonl";

std::string text_of(const json& value) { return value.is_string() ? value.get<std::string>() : ""; }

class RunBuilder {
 public:
  // False if the line is not an event.
  bool add(std::string_view line) {
    json event = json::parse(line, nullptr, /*allow_exceptions=*/false);
    if (!event.is_object() || !event["event"].is_string()) return false;
    const auto kind = event["event"].get<std::string>();
    if (kind == "plan") {
      add_plan(event);
      return true;
    }
    if (!event["step"].is_number_unsigned()) return true;
    const auto step = event["step"].get<std::int64_t>();
    if (kind == "best") {
      run_.best = {step, text_of(event["criterion"]), text_of(event["checkpoint"])};
    } else {
      go_to(step);
      add_numbers(kind, step, event);
      add_samples(step, event["samples"]);
    }
    return true;
  }

  RunMetrics take() { return std::move(run_); }

 private:
  void add_plan(json& plan) {
    earlier_seconds_.reset();
    planned_bytes_.reset();
    if (plan["peak_bytes"].is_number()) planned_bytes_ = plan["peak_bytes"].get<double>();
    run_.settings.clear();
    for (const auto& [key, value] : plan["settings"].items()) {
      if (value.is_string()) run_.settings[key] = value.get<std::string>();
    }
  }

  // Going back means a resume from an earlier checkpoint, which abandons all that followed it.
  void go_to(std::int64_t step) {
    if (step >= std::exchange(last_step_, step)) return;
    const auto cut = [&](auto& by_step) {
      by_step.erase(by_step.upper_bound(step), by_step.end());
    };
    for (auto& [name, curve] : run_.curves) cut(curve);
    for (auto& [line, by_step] : run_.translations) cut(by_step);
    if (run_.best && run_.best->step > step) run_.best.reset();
  }

  void add_numbers(const std::string& kind, std::int64_t step, json& event) {
    if (kind == "train" && event["seconds"].is_number()) {
      const Curve& seconds = run_.curve("train/seconds");
      const auto after = seconds.lower_bound(step);
      if (!earlier_seconds_)
        earlier_seconds_ = after == seconds.begin() ? 0 : std::prev(after)->second;
      event["seconds"] = *earlier_seconds_ + event["seconds"].get<double>();
    }
    for (const auto& [field, value] : event.items()) {
      if (!value.is_number()) continue;
      run_.curves[fmt::format("{}/{}", kind, field)][step] = value.get<double>();
    }
    if (kind == "train" && planned_bytes_) run_.curves["plan/peak_bytes"][step] = *planned_bytes_;
  }

  void add_samples(std::int64_t step, json& samples) {
    for (json& sample : samples) {
      if (!sample.is_object() || !sample["line"].is_number_unsigned()) continue;
      const SampleLine line{sample["line"].get<std::int64_t>(), text_of(sample["source"]),
                            text_of(sample["reference"])};
      run_.translations[line][step] = text_of(sample["translation"]);
    }
  }

  RunMetrics run_;
  std::optional<double> planned_bytes_;
  std::optional<double> earlier_seconds_;  // Before this process; known at its first report.
  std::int64_t last_step_ = 0;
};

}  // namespace

const Curve& RunMetrics::curve(const std::string& name) const {
  static const Curve empty;
  const auto found = curves.find(name);
  return found == curves.end() ? empty : found->second;
}

std::optional<double> RunMetrics::seconds_at(std::int64_t step) const {
  const Curve& seconds = curve("train/seconds");
  if (seconds.empty()) return std::nullopt;
  const auto after = seconds.lower_bound(step);
  if (after == seconds.end()) return seconds.rbegin()->second;
  if (after->first == step) return after->second;
  const auto [from, then] = after == seconds.begin() ? Curve::value_type() : *std::prev(after);
  return std::lerp(then, after->second, static_cast<double>(step - from) / (after->first - from));
}

RunMetrics read_run_metrics(const std::string& path) {
  RunBuilder builder;
  LineReader reader(path);
  bool any_event = false;
  while (const auto line = reader.next()) {
    if (line->text.empty()) continue;
    if (builder.add(line->text)) {
      any_event = true;
    } else if (any_event) {
      log::warning("{}: skipping a line that is not whole", reader.location().str());
    } else {
      throw InputError(reader.location(),
                       fmt::format("this is not a <save_model>{} file", kSuffix));
    }
  }
  RunMetrics run = builder.take();
  run.save_model = path.ends_with(kSuffix) ? path.substr(0, path.size() - kSuffix.size()) : path;
  return run;
}

std::vector<std::string> find_metrics_files(const std::string& run) {
  std::error_code error;
  if (const std::string file = run + std::string(kSuffix); fs::exists(file, error)) return {file};
  if (fs::exists(run, error) && !fs::is_directory(run, error)) return {run};

  std::vector<std::string> files;
  for (const auto& entry : fs::recursive_directory_iterator(
           run, fs::directory_options::skip_permission_denied, error)) {
    if (entry.path().string().ends_with(kSuffix)) files.push_back(entry.path());
  }
  if (files.empty()) {
    throw InputError({run}, fmt::format("no run found; give its save_model, its {} file, or a "
                                        "folder that holds one",
                                        kSuffix));
  }
  std::ranges::sort(files);
  return files;
}

}  // namespace onmt
