#pragma once

#include "onmt/checkpoint/saved_model.h"

namespace onmt {

// A Hugging Face folder of the Marian, M2M100 or BART family, under our names and options, with
// its tokeniser. Throws InputError, with the reason, for a model that is not ours to run.
SavedModel import_huggingface(const std::string& folder);

}  // namespace onmt
