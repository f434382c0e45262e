#pragma once

#include "onmt/checkpoint/saved_model.h"

namespace onmt {

// A Hugging Face folder under our names and options, with its tokeniser. Throws InputError, with
// the reason, for a model that is not ours to run.
SavedModel import_huggingface(const std::string& folder);
// Likewise, if the name of its class ends in `head`.
SavedModel import_huggingface(const std::string& folder, std::string_view head);
SavedModel describe_huggingface(const std::string& folder);  // Without its tensors.

// All that a memory plan needs of a language model's folder that has no weights yet. Nothing for
// any other path.
std::optional<SavedModel> outline_language_model(const std::string& folder);

// Throws as import_huggingface does, if its config.json is not of a model that we run.
void require_known_family(const std::string& folder);

}  // namespace onmt
