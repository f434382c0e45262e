#pragma once

#include <span>
#include <string>

#include "onmt/options/layers.h"
#include "onmt/options/option_set.h"

namespace onmt {

// Turns a command line into the entries that the same settings would make in YAML, under their full
// names. Only the options of `own` can be abbreviated. `others` are known names that are passed on
// as they are; any other flag is an error.
Layer parse_flags(std::span<const std::string> arguments, std::span<const OptionSet* const> own,
                  std::span<const std::string_view> others, Problems& problems);

}  // namespace onmt
