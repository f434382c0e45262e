#pragma once

#include <span>
#include <string>
#include <string_view>

#include "onmt/options/option_set.h"

namespace onmt {

std::string help_text(std::string_view program, std::string_view summary,
                      std::span<const OptionSet* const> sets);

// Completes flags, the values of choices and switches, and file names.
std::string completion_script(std::string_view program, std::span<const OptionSet* const> sets);

// A table for each section, under third-level headings.
std::string markdown_reference(const OptionSet& options);

// A table of the OpenNMT-py keys and values that none of `sets` declares, and what becomes of each.
std::string markdown_foreign_keys(std::span<const OptionSet* const> sets);

}  // namespace onmt
