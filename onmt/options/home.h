#pragma once

#include <string>

namespace onmt {

// Reads a leading ~/ or ~user/ as the shell does.
std::string expand_home(const std::string& path);

// Replaces $NAME and ${NAME}, unless there are files by that very name. A variable that is not set
// leaves the path as it is, and is named in `unset`.
std::string expand_variables(const std::string& path, std::string& unset);

}  // namespace onmt
