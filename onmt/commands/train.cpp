#include <c10/core/InferenceMode.h>
#include <fmt/ranges.h>

#include <filesystem>

#include "onmt/base/atomic_file.h"
#include "onmt/base/file_lock.h"
#include "onmt/base/log.h"
#include "onmt/commands/config.h"
#include "onmt/data/data_check.h"
#include "onmt/train/trainer.h"

namespace onmt {
namespace {

at::Device wanted_device(const TrainConfig& config) {
  return config.device.wanted(config.update.gpu_ranks.empty() ? std::nullopt : std::optional(0));
}

// The real sizes if they can be known, and else the largest that the config allows.
Sided<std::int64_t> planned_vocabularies(const TrainConfig& config, const Start& start) {
  const VocabularyOptions& options = config.data.vocabulary;
  const auto exists = [&](Side side) { return std::filesystem::exists(options.file(side).path); };
  if (!start.is_fresh() || (!config.data.corpora.empty() && std::ranges::all_of(kSides, exists))) {
    const TextModel text = start.text_model();
    return {text.vocabularies.src.size(), text.vocabularies.tgt.size()};
  }
  const auto largest = [&](Side side) -> std::int64_t {
    const int multiple = options.vocab_size_multiple;
    return (options.file(side).size + multiple - 1LL) / multiple * multiple;
  };
  log::info(
      "There are no vocabulary files yet, so the plan assumes their limits: {} and {} entries",
      largest(Side::src), largest(Side::tgt));
  return {largest(Side::src), largest(Side::tgt)};
}

void print_plan(const TrainConfig& config, const Start& start) {
  const c10::InferenceMode without_autograd;
  const at::Device device = wanted_device(config);
  const at::ScalarType dtype = config.update.model_dtype;
  const bool present = is_present(device);
  const std::int64_t limit = present
                                 ? open_device(device, dtype, config.device)
                                 : config.device.memory_limit.value_or(ByteSize{kUnlimited}).bytes;
  const auto [source, target] = planned_vocabularies(config, start);
  const Planner planner(config, model_spec(config, source, target),
                        ops::make_backend(device, dtype, present), limit, std::nullopt);
  write_file("-", fmt::format("{}\n", fmt::join(planner.plan().lines(), "\n")));
}

void refuse_earlier_run(const RunFiles& files) {
  const std::vector<std::int64_t> steps = files.steps();
  if (steps.empty()) return;
  throw InputError({files.checkpoint(steps.back())},
                   "an earlier run has this save_model. Continue it with -resume, choose another "
                   "save_model, or have its files moved aside with -overwrite");
}

}  // namespace

void train_command(Arguments arguments) {
  Config all;
  auto loaded =
      all.load(Program::train, "Trains a translation model from one YAML file.", arguments);
  if (!loaded) return;
  TrainConfig& config = all.train;
  Problems& problems = loaded->problems;
  open_log(config.run.log_file, inputs_of(config.data, {loaded->path, config.run.train_from}));
  const Start start(config, problems);
  config.check(problems);
  all.translate.search.check(all.translate.options, problems);
  problems.report();
  if (config.run.dry_run) return print_plan(config, start);

  const at::Device device = wanted_device(config);
  const std::int64_t limit = open_device(device, config.update.model_dtype, config.device);
  if (config.update.world_size > 1) {
    log::info(
        "One process does the work of all {} ranks, so each update is as large as the config says",
        config.update.world_size);
  }
  const RunFiles files(config.run.save_model);
  require_writable_folder(files.folder());
  const FileLock lock(files.lock(), "two runs cannot share a save_model");
  const bool only_samples = config.build.n_sample.value_or(0) > 0;
  remove_stale_temporaries(files.prefix() + "_step_");
  if (!only_samples && !start.resumes() && !config.build.overwrite) refuse_earlier_run(files);
  if (!config.validation.dump_preds.empty()) require_writable_folder(config.validation.dump_preds);

  const Dataset dataset(config.data, /*alignments=*/config.alignment.lambda_align > 0);
  if (start.is_fresh() || (config.run.update_vocab && !start.resumes()))
    build_missing_vocabulary(dataset, config.build);
  const TextModel text = start.text_model();
  if (only_samples) {
    dump_samples(dataset, text, config.build);
    return log::info("n_sample is set, so that is all; remove it to train");
  }
  check_data(dataset, text);
  Trainer(config, start, dataset, text, ops::make_backend(device, config.update.model_dtype), limit)
      .run();
}

}  // namespace onmt
