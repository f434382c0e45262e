#pragma once

#include "onmt/data/quality/model_judge.h"
#include "onmt/translate/weights.h"

namespace onmt {

// Scores a corpus's text under the first of the models, which must outlive the result.
TokenScorer make_scorer(const Weights& weights, const Corpus& corpus, const DataOptions& data);

}  // namespace onmt
