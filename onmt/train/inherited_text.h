#pragma once

#include "onmt/train/config.h"

// A run that starts from a checkpoint prepares its text as that did, unless the config says how.
namespace onmt {

// Completes the config with the checkpoint's transforms, their settings and its tags.
void inherit_text_settings(const SavedModel& saved, bool resumes, TrainConfig& config,
                           Problems& problems);

// Appends the new tokens of the vocabulary files, and has the subword models keep them whole.
void update_vocabularies(const TrainConfig& config, TextModel& text);

// Throws InputError if a corpus has a tag that the vocabulary lacks.
void require_readable_tags(const DataOptions& data, const TextModel& text);

}  // namespace onmt
