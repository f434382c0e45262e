#include "onmt/base/log.h"
#include "onmt/base/phase.h"
#include "onmt/checkpoint/run_files.h"
#include "onmt/commands/config.h"
#include "onmt/commands/process.h"
#include "onmt/commands/translate/translate_file.h"
#include "onmt/commands/translate/translate_project.h"
#include "onmt/device/memory_meter.h"
#include "onmt/interop/open_model.h"

namespace onmt {
namespace {

std::vector<std::string> inputs_of(const TranslateConfig& config, const std::string& config_path) {
  const OutputOptions& io = config.io;
  std::vector<std::string> inputs{io.is_project() ? "" : io.src,
                                  io.tgt,
                                  io.phrase_table,
                                  config.document.glossary,
                                  config.engine.rerank_model,
                                  io.translation_memory,
                                  config_path};
  for (const std::string& model : config.engine.models) inputs.push_back(resolve_model_path(model));
  return inputs_of(config.engine.transform, std::move(inputs));
}

}  // namespace

void translate_command(Arguments arguments) {
  Config all;
  auto loaded =
      all.load(Program::translate,
               "Translates or scores lines of text, a document, or a folder of them.", arguments);
  if (!loaded) return;
  TranslateConfig& config = all.translate;
  config.resolve(loaded->problems);
  if (config.engine.models.empty() && !loaded->describes_training) {
    loaded->problems.error({}, "-model is required, or the -config of a training run");
  }
  loaded->problems.throw_errors();
  if (config.engine.models.empty()) {
    loaded->training_problems.throw_errors();
    config.engine.models = {RunFiles(all.train.run.save_model).best().path};
    log::info("Translating with {}", config.engine.models.front());
  }
  std::vector<std::string> inputs = inputs_of(all.train.data, inputs_of(config, loaded->path));
  const std::vector<ProjectFile> project =
      config.io.is_project() ? project_files(config) : std::vector<ProjectFile>();
  if (project.empty()) require_distinct(config.io.output, inputs);
  for (const ProjectFile& file : project) require_distinct(file.output, inputs);
  for (const ProjectFile& file : project) inputs.push_back(file.source);
  if (!config.io.notices.empty()) require_distinct(config.io.notices, inputs);
  open_log(config.io.log_file, inputs);
  loaded->problems.report();

  config.engine.replaces_transforms = config.options.given("transforms");
  const at::Device device = config.engine.wanted_device();
  const int threads = take_device(device, config.engine.dtype(), config.engine.device);
  const std::int64_t memory = cap_memory(device, config.engine.device);
  const Engine engine =
      in_phase("Loading the model", [&] { return Engine(config.engine, threads, memory); });
  if (device.is_cuda()) memory_meter(device).reset_peak();  // The kernels' check has set it.
  if (!config.io.score_only) {
    config.search.adopt(engine.search_defaults(), config.options, config.engine.models.front());
  }
  project.empty() ? translate_file(config, engine) : translate_project(config, project, engine);
}

}  // namespace onmt
