#pragma once

#include "onmt/checkpoint/saved_model.h"
#include "onmt/data/data_options.h"

// A model obeys only the tags that it was trained with. Given another, it answers in some language
// or other, and nothing looks wrong.
namespace onmt {

// The corpora of the model's last run. A released or imported model has none.
std::vector<CorpusOptions> trained_corpora(const SavedModel& saved);

// The words of their prefixes and suffixes, and of the model's own.
Tokens trained_tags(const SavedModel& saved, Side side);

// Throws InputError, with the model's tags, if the steps add one that it does not know.
void require_known_tags(const SavedModel& saved, const Steps& steps);

// The steps' tags that would reach a model with this vocabulary as <unk>.
Tokens unreadable_tags(const Steps& steps, Side side, const Vocabulary& vocabulary);

}  // namespace onmt
