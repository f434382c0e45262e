#pragma once

#include "onmt/commands/translate/config.h"
#include "onmt/translate/engine.h"

namespace onmt {

// As translate_file, with the options for documents: for lines that hold more than a plain
// sentence, or for a whole file of some format.
void translate_document(const TranslateConfig& config, const Engine& engine);

}  // namespace onmt
