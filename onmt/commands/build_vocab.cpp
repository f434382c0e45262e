#include <filesystem>

#include "onmt/commands/config.h"
#include "onmt/interop/open_model.h"
#include "onmt/train/inherited_text.h"

namespace onmt {
namespace {

// The vocabulary for update_vocab must be counted in the pieces that training will see.
Sided<SubwordSpec> inherit_subwords(Config& config, Problems& problems) {
  DataOptions& data = config.vocabulary_data;
  if (config.vocabulary_build.learn_subwords || !data.transform.sides.src.subword_model.empty() ||
      !std::filesystem::exists(resolve_model_path(config.vocabulary_parent))) {
    return {};
  }
  const SavedModel saved = describe_model(config.vocabulary_parent);
  if (!saved.text.steps.has_subwords()) return {};
  inherit_text_settings(saved, /*resumes=*/false, data, config.build_vocab, problems);
  inherit_share_vocab(saved, data, config.build_vocab);
  return saved.text.subwords;
}

}  // namespace

void build_vocab_command(Arguments arguments) {
  Config config;
  auto loaded = config.load(
      Program::build_vocab,
      "Counts the tokens of the training corpora, and can learn subwords first.", arguments);
  if (!loaded) return;
  open_log(config.vocabulary_log_file, inputs_of(config.vocabulary_data, {loaded->path}));
  const Sided<SubwordSpec> inherited = inherit_subwords(config, loaded->problems);
  config.vocabulary_data.check(loaded->problems);
  loaded->problems.report();
  build_vocabulary(config.vocabulary_data, config.vocabulary_build, inherited);
}

}  // namespace onmt
