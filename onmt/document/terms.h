#pragma once

#include "onmt/document/sentence.h"

namespace onmt {

// Whether any of its translations lacks one of its terms.
bool misses_a_term(const Sentence& sentence);

// Changes the translations so that each term stands where its source stood. Where that cannot be
// done, the plain translation stays, and gets a notice.
void fit_terms(std::span<Sentence* const> sentences, SentenceModel& model);

}  // namespace onmt
