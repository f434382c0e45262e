#pragma once

#include "onmt/document/glossary.h"
#include "onmt/document/plain_text.h"

namespace onmt {

// A sentence on its way through the pipeline.
struct Sentence {
  const PlainText* source;
  TextRange range;
  SentenceModel::Source request;
  bool is_copied = false;  // It has no word for the model.
  std::vector<TermUse> terms;
  Ranked translations;  // Still with their stand-ins.

  const ScoredText& translation(std::size_t rank) const {
    return translations[rank < translations.size() ? rank : 0];
  }
};

}  // namespace onmt
