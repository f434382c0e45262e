#include "onmt/base/log.h"
#include "onmt/commands/config.h"

namespace onmt {

void build_vocab_command(Arguments arguments) {
  Config config;
  auto loaded = config.load(
      Program::build_vocab,
      "Counts the tokens of the training corpora, and can learn subwords first.", arguments);
  if (!loaded) return;
  if (!config.vocabulary_log_file.empty()) log::copy_to(config.vocabulary_log_file);
  config.vocabulary_data.check(loaded->problems);
  loaded->problems.report();
  build_vocabulary(config.vocabulary_data, config.vocabulary_build);
}

}  // namespace onmt
