#include "onmt/commands/config.h"

namespace onmt {

void build_vocab_command(Arguments arguments) {
  Config config;
  auto loaded = config.load(
      Program::build_vocab,
      "Counts the tokens of the training corpora, and can learn subwords first.", arguments);
  if (!loaded) return;
  open_log(config.vocabulary_log_file, inputs_of(config.vocabulary_data, {loaded->path}));
  config.vocabulary_data.check(loaded->problems);
  loaded->problems.report();
  build_vocabulary(config.vocabulary_data, config.vocabulary_build);
}

}  // namespace onmt
