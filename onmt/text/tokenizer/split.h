#pragma once

#include "onmt/text/tokenizer/settings.h"
#include "onmt/text/tokenizer/unit.h"

namespace onmt {

// Cuts a line where the mode says. This comes before case markup and subwords.
Units split_units(std::string_view line, const TokenizerSettings& settings);

}  // namespace onmt
