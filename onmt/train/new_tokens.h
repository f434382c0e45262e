#pragma once

#include "onmt/train/config.h"

// What update_vocab adds to a trained model.
namespace onmt {

// Makes new_languages known, so that corpora can name them. Their tags get ids only with
// update_vocabularies(). Throws InputError for an entry that cannot work.
void add_languages(const TrainConfig& config, TextModel& text);

// Appends those tags and the new tokens of the vocabulary files, and has the subword models keep
// them whole.
void update_vocabularies(const TrainConfig& config, TextModel& text);

// For each token that is appended, the old ones whose mean its rows start from: a tag's named
// relative, or the pieces that the token used to be cut into. A pretrained model's rows have a
// scale and a direction that random ones would miss. Empty for any other model.
Sided<std::vector<TokenIds>> relatives_of_new_tokens(const TrainConfig& config,
                                                     const TextModel& old);

}  // namespace onmt
