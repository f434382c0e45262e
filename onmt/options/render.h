#pragma once

#include <span>
#include <string>
#include <string_view>

#include "onmt/options/option_set.h"

namespace onmt {

struct OptionSection {
  std::string title;
  std::vector<const Option*> options;
};

// In the order in which they are first met.
std::vector<OptionSection> sections(std::span<const OptionSet* const> sets);

std::string help_text(std::string_view program, std::string_view summary,
                      std::span<const OptionSet* const> sets);

// Completes flags, the values of choices and switches, and file names.
std::string completion_script(std::string_view program, std::span<const OptionSet* const> sets);

}  // namespace onmt
