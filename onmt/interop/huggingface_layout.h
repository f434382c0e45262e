#pragma once

#include "onmt/formats/huggingface_folder.h"
#include "onmt/options/option_set.h"
#include "onmt/text/family.h"
#include "onmt/text/words.h"

// What `transformers` calls a model's settings and tensors. BART and its relatives share one set of
// names, and T5 has another.
namespace onmt {

// Our options for a config.json, but for the ties and a table of positions, which the tensors
// decide.
OptionValues options_in_config(const JsonFile& config, const Family& family);

// The tensors that one of our parameters is made of.
Tokens huggingface_names(const std::string& parameter, Family::Layout layout, bool is_gated);

}  // namespace onmt
