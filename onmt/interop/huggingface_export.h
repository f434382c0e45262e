#pragma once

#include <functional>

#include "onmt/checkpoint/saved_model.h"

namespace onmt {

// Writes a folder that `transformers` loads with its own classes. A pretrained model goes back to
// its family, and any other to one that computes the same function. Throws InputError, with the
// options in the way, if there is none.
//
// `card` makes the README.md, from some Python that shows how to translate.
void export_huggingface(const SavedModel& saved, const std::string& folder, at::ScalarType dtype,
                        const std::function<std::string(const std::string& usage)>& card);

}  // namespace onmt
