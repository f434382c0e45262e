#include "onmt/base/log.h"
#include "onmt/base/phase.h"
#include "onmt/checkpoint/run_files.h"
#include "onmt/commands/config.h"
#include "onmt/interop/open_model.h"
#include "onmt/translate/translate_file.h"

namespace onmt {
namespace {

std::vector<std::string> inputs_of(const TranslateConfig& config, const std::string& config_path) {
  const OutputOptions& io = config.io;
  std::vector<std::string> inputs{io.src, io.tgt, io.phrase_table, config_path};
  for (const std::string& model : config.engine.models) inputs.push_back(resolve_model_path(model));
  return inputs_of(config.engine.transform, std::move(inputs));
}

}  // namespace

void translate_command(Arguments arguments) {
  Config all;
  auto loaded =
      all.load(Program::translate, "Translates or scores text, one line at a time.", arguments);
  if (!loaded) return;
  TranslateConfig& config = all.translate;
  config.check(loaded->problems);
  if (config.engine.models.empty() && !loaded->describes_training) {
    loaded->problems.error({}, "-model is required, or the -config of a training run");
  }
  loaded->problems.throw_errors();
  if (config.engine.models.empty()) {
    loaded->training_problems.throw_errors();
    config.engine.models = {RunFiles(all.train.run.save_model).best().path};
    log::info("Translating with {}", config.engine.models.front());
  }
  const std::vector<std::string> inputs =
      inputs_of(all.train.data, inputs_of(config, loaded->path));
  require_distinct(config.io.output, inputs);
  open_log(config.io.log_file, inputs);
  loaded->problems.report();

  config.engine.replaces_transforms = config.options.given("transforms");
  const ops::Backend backend = Engine::open_backend(config.engine);
  const Engine engine =
      in_phase("Loading the model", [&] { return Engine(config.engine, backend); });
  if (!config.io.score_only) {
    config.search.adopt(engine.search_defaults(), config.options, config.engine.models.front());
  }
  translate_file(config, engine);
}

}  // namespace onmt
