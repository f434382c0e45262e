#pragma once

#include "onmt/commands/translate/config.h"

namespace onmt {

struct ProjectFile {
  std::string source;
  std::string output;
  std::string format;
};

// The files of several sources or of folders, with their places under the output's folder. Of a
// folder, it takes those whose names tell a format, and .txt. Throws InputError if there are none,
// or if an output would replace a source.
std::vector<ProjectFile> project_files(const TranslateConfig& config);

}  // namespace onmt
