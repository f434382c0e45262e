#pragma once

#include "onmt/checkpoint/saved_model.h"

namespace onmt {

// A README.md for a published model: how to use it, its scores on validation, and the options that
// it was trained with. It names none of the trainer's files. `usage` is Python, and may be empty.
std::string model_card(const SavedModel& saved, const Sided<std::string>& languages,
                       const std::string& usage);

// What the Hugging Face Hub reads, before such a card.
std::string hub_header(const Sided<std::string>& languages);

}  // namespace onmt
