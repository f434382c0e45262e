#pragma once

#include "onmt/data/corpus.h"

namespace onmt {

// Warns, from a sample of each training corpus, if it looks copied, swapped or misaligned, or holds
// validation sentences.
void warn_of_flaws(const Dataset& dataset);

// Only the warnings that are about a corpus as a whole, and that no verdict on a pair can give.
void warn_of_mismatched_files(const Dataset& dataset);

}  // namespace onmt
