#pragma once

#include "onmt/train/config.h"

// A run that starts from a checkpoint prepares its text as that did, unless the config says how.
namespace onmt {

// Completes the data's options with the checkpoint's transforms, their settings and its tags.
// `options` must point into `data`.
void inherit_text_settings(const SavedModel& saved, bool resumes, DataOptions& data,
                           OptionSet& options, Problems& problems);

// One new vocabulary file is enough for a model that has one vocabulary.
void inherit_share_vocab(const SavedModel& saved, DataOptions& data, const OptionSet& options);

// Throws InputError if a corpus has a tag that the vocabulary lacks.
void require_readable_tags(const DataOptions& data, const TextModel& text);

}  // namespace onmt
