#include <ATen/ATen.h>

#include "onmt/base/log.h"
#include "onmt/base/phase.h"
#include "onmt/checkpoint/checkpoint.h"
#include "onmt/commands/config.h"
#include "onmt/interop/open_model.h"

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
  OptionSet options;
  options("models", paths, "The checkpoints to average.");
  options("output", output, "The model to write.");
  options("fp32", fp32, "Store the mean in fp32; false stores it in fp16.");
  if (!read_flags("onmt_average_models", "Writes the mean of several checkpoints' weights.",
                  options, arguments, {"models", "output"})) {
    return;
  }

  const Phase phase("Averaging");
  std::vector<SavedModel> models;
  for (const std::string& path : paths) {
    models.push_back(open_model(path));
    require_distinct(output, files_behind(path));
    require_same_model(models.front(), models.back());
  }
  const SavedModel& first = models.front();
  const Transformer model(first.spec());
  CheckpointContents contents{.options = first.merged_options(), .text = first.text};
  for (const Parameter& parameter : model.parameters().all()) {
    contents.tensors.push_back({slot::name(slot::kWeights, parameter.name), parameter.shape,
                                [&](const RowRange& rows) { read_mean(models, parameter, rows); },
                                fp32 ? at::kFloat : at::kHalf});
  }
  write_checkpoint(output, contents);
  log::info("Wrote the mean of {} models to {}", models.size(), output);
}

}  // namespace onmt
