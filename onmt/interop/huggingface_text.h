#pragma once

#include "onmt/formats/huggingface_folder.h"
#include "onmt/text/text_model.h"

namespace onmt {

// The tokeniser and generation defaults that lie beside a model's config.json. `sizes` are the rows
// of its embedding tables. M2M100 and NLLB are told apart here, since only their tokenisers differ.
TextModel read_huggingface_text(const JsonFile& config, const Family& family,
                                const Sided<std::int64_t>& sizes);

}  // namespace onmt
