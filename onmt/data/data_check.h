#pragma once

#include "onmt/data/corpus.h"
#include "onmt/text/text_model.h"

namespace onmt {

// Puts a sample of each corpus through its transforms, and logs how much is unknown or dropped.
// Throws InputError, with the likely cause, if a training corpus is mostly unknown tokens.
void check_data(const Dataset& dataset, const TextModel& text);

}  // namespace onmt
