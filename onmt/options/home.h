#pragma once

#include <string>

#include "onmt/options/problems.h"

namespace onmt {

// Reads a leading ~/ or ~user/ as the shell does. The exception, with a warning, is a path to files
// that lie in a folder which is really named so, where version 0.1 put them.
std::string expand_home(const std::string& path, const Location& at, Problems& problems);

// Replaces $NAME and ${NAME}, unless there are files by that very name. A variable that is not set
// leaves the path as it is, and is named in `unset`.
std::string expand_variables(const std::string& path, std::string& unset);

}  // namespace onmt
