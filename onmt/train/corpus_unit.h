#pragma once

#include "onmt/data/corpus.h"
#include "onmt/text/text_unit.h"

namespace onmt {

// What most lines of the training corpora hold, judged from a sample. The checkpoint records it, so
// that translation gives the model what it has learnt from.
TextUnit unit_of_corpora(const Dataset& dataset);

}  // namespace onmt
