#include <ATen/ATen.h>
#include <c10/util/ScopeExit.h>
#include <unistd.h>

#include "onmt/base/log.h"
#include "onmt/base/phase.h"
#include "onmt/checkpoint/checkpoint.h"
#include "onmt/checkpoint/run_files.h"
#include "onmt/commands/config.h"
#include "onmt/interop/open_model.h"
#include "onmt/interop/opennmt_export.h"
#include "onmt/report/run_metrics.h"

namespace onmt {
namespace {

void require_same_model(const SavedModel& first, const SavedModel& other) {
  if (first.text.vocabularies != other.text.vocabularies) {
    throw InputError({other.path}, "its vocabularies differ from those of " + first.path);
  }
  const OptionValues theirs = values_of(other.spec().options);
  for (const auto& [key, value] : values_of(first.spec().options)) {
    if (theirs.at(key) == value) continue;
    throw InputError({other.path}, fmt::format("its {} is {}, but {} in {}", key, theirs.at(key),
                                               value, first.path));
  }
}

// Runs that began apart order their neurons apart, so their matrices do not correlate, and their
// mean is noise. Embeddings would, since a token has one row in both.
void require_common_ancestor(const Transformer& model, const SavedModel& first,
                             const SavedModel& other) {
  constexpr std::int64_t kRowsCompared = 64;
  constexpr double kLeastLikeness = 0.1;
  if (first.state && other.state && first.state->seed >= 0 &&
      first.state->seed == other.state->seed)
    return;
  double sum = 0;
  int count = 0;
  for (const Parameter& parameter : model.parameters().all()) {
    if (parameter.shape.size() != 2 || parameter.indexed || parameter.name.starts_with("generator"))
      continue;
    const Tensor rows =
        at::empty({2, std::min(parameter.shape[0], kRowsCompared), parameter.shape[1]});
    first.reader(slot::kWeights)(parameter, {rows[0], 0});
    other.reader(slot::kWeights)(parameter, {rows[1], 0});
    sum += at::cosine_similarity(rows[0].flatten(), rows[1].flatten(), 0).item<double>();
    ++count;
  }
  if (sum >= kLeastLikeness * count) return;
  throw InputError({other.path},
                   fmt::format("it shares no ancestor with {}, so their mean would be noise. To "
                               "combine them, give both to onmt_translate -model",
                               first.path));
}

// Of the checkpoints that have a score, best first. Only scores of the latest contest compare.
std::vector<std::int64_t> by_merit(const std::vector<std::int64_t>& saved, const RunMetrics& run) {
  const std::string criterion = run.best ? run.best->criterion : "ppl";
  const Curve& scores = run.curve(criterion == "accuracy" ? "valid/acc" : "valid/" + criterion);
  const Curve& contests = run.curve("valid/contest");
  std::vector<std::int64_t> steps;
  std::ranges::copy_if(saved, std::back_inserter(steps), [&](std::int64_t step) {
    return scores.contains(step) &&
           (contests.empty() ||
            (contests.contains(step) && contests.at(step) == contests.rbegin()->second));
  });
  const double sign = criterion == "ppl" || criterion == "TER" ? 1 : -1;
  std::ranges::stable_sort(steps, {}, [&](std::int64_t step) { return sign * scores.at(step); });
  return steps;
}

RunMetrics the_one_run(const Tokens& names) {
  Tokens found = find_metrics_files(names.front());
  if (found.size() > 1)
    std::erase_if(
        found, [](const std::string& path) { return path.find(".earlier-") != std::string::npos; });
  if (names.size() > 1 || found.size() != 1)
    throw InputError("-best and -last take one run; name it by its save_model");
  return read_run_metrics(found.front());
}

Tokens checkpoints_of(const RunMetrics& run, int count, bool are_the_best) {
  const RunFiles files(run.save_model);
  std::vector<std::int64_t> steps = files.steps();
  std::ranges::reverse(steps);
  if (are_the_best) steps = by_merit(steps, run);
  if (std::ssize(steps) < count) {
    throw InputError({run.save_model},
                     fmt::format("it has only {} checkpoints{}", steps.size(),
                                 are_the_best ? " that were validated as the last one was" : ""));
  }
  Tokens paths;
  for (const std::int64_t step : std::span(steps).first(count))
    paths.push_back(files.checkpoint(step));
  log::info("Averaging {}", join(paths, ", "));
  return paths;
}

// The exporter reads a model from a file, so the mean passes through one.
void write_as_named(const std::string& output, const CheckpointContents& contents,
                    at::ScalarType dtype) {
  if (!output.ends_with(".pt")) return write_checkpoint(output, contents);
  const std::string ours = fmt::format("{}.{}.mean", output, getpid());
  const RemoveOnSignal if_stopped(ours);
  const auto in_any_case = c10::make_scope_exit([&] { unlink(ours.c_str()); });
  write_checkpoint(ours, contents);
  SavedModel mean = read_checkpoint(ours);
  mean.path = output;
  export_opennmt(mean, output, dtype, /*with_text=*/true);
}

void read_mean(const std::vector<SavedModel>& models, const Parameter& parameter,
               const RowRange& into) {
  const Tensor sum = at::zeros(into.values.sizes(), at::kDouble);
  const Tensor value = at::empty_like(sum);
  for (const SavedModel& model : models) {
    model.reader(slot::kWeights)(parameter, {value, into.first});
    sum.add_(value);
  }
  into.values.copy_(sum.div_(std::ssize(models)));
}

}  // namespace

void average_models_command(Arguments arguments) {
  std::vector<std::string> paths;
  std::string output;
  bool fp32 = true;
  int best = 0;
  int last = 0;
  OptionSet options;
  options("models", paths,
          "The checkpoints to average, or a run. They may come first, without the flag.");
  options("best", best, at_least(0),
          "Take this many of the run's checkpoints that validated best.");
  options("last", last, at_least(0), "Take this many of its newest.");
  options("output", output,
          "The model to write; a .pt is OpenNMT-py's. For a run, it is "
          "like <save_model>_best5.safetensors.");
  options("fp32", fp32, "Store the mean in fp32; false stores it in fp16.");
  Tokens words(arguments.begin(), arguments.end());
  if (!words.empty() && !words.front().starts_with('-')) words.insert(words.begin(), "-models");
  if (!read_flags("onmt_average_models", "Writes the mean of several checkpoints' weights.",
                  options, words, {"models"})) {
    return;
  }
  if (best > 0 && last > 0) throw InputError("give -best or -last, not both");
  if (best > 0 || last > 0) {
    const RunMetrics run = the_one_run(paths);
    paths = checkpoints_of(run, best + last, best > 0);
    if (output.empty())
      output = fmt::format("{}_{}{}.safetensors", run.save_model, best > 0 ? "best" : "last",
                           best + last);
  }
  if (output.empty()) throw InputError("-output is required; see -help");

  const Phase phase("Averaging");
  std::vector<SavedModel> models;
  for (const std::string& path : paths) {
    models.push_back(open_model(path));
    require_distinct(output, files_behind(path));
    require_same_model(models.front(), models.back());
  }
  require_no_checkpoint(output);
  const SavedModel& first = models.front();
  const Transformer model(first.spec());
  for (const SavedModel& other : std::span(models).subspan(1))
    require_common_ancestor(model, first, other);
  const at::ScalarType dtype = fp32 ? at::kFloat : at::kHalf;
  CheckpointContents contents{.options = first.merged_options(), .text = first.text};
  for (const Parameter& parameter : model.parameters().all()) {
    contents.tensors.push_back({slot::name(slot::kWeights, parameter.name), parameter.shape,
                                [&](const RowRange& rows) { read_mean(models, parameter, rows); },
                                dtype});
  }
  write_as_named(output, contents, dtype);
  log::info("Wrote the mean of {} models to {}", models.size(), output);
}

}  // namespace onmt
