#pragma once

#include "onmt/commands/translate/project_files.h"
#include "onmt/translate/engine.h"

namespace onmt {

// Translates the files in shared batches, and writes each once it is done. One that is malformed
// does not stop the others; InputError is thrown for it at the end.
void translate_project(const TranslateConfig& config, std::span<const ProjectFile> files,
                       const Engine& engine);

}  // namespace onmt
