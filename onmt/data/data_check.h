#pragma once

#include "onmt/data/corpus.h"
#include "onmt/text/text_model.h"

namespace onmt {

// Puts a sample of each corpus through its transforms, and logs how much is unknown, dropped or
// altered, and whether the pairs look like translations.
// Throws InputError, with the likely cause, if a training corpus is mostly unknown tokens.
// `inherited` says that the vocabularies are a checkpoint's, and so cannot be built again.
void check_data(const Dataset& dataset, const TextModel& text, bool inherited = false);

// Whether a line, or a vocabulary entry, shows the marks of a subword model.
bool has_subword_marks(std::string_view text);

}  // namespace onmt
