#pragma once

#include "onmt/commands/translate/config.h"
#include "onmt/translate/engine.h"

namespace onmt {

// Translates or scores `src` into `output`, in order and in bounded memory.
void translate_file(const TranslateConfig& config, const Engine& engine);

}  // namespace onmt
