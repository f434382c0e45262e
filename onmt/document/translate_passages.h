#pragma once

#include <memory>

#include "onmt/document/glossary.h"
#include "onmt/document/passage.h"
#include "onmt/document/protection.h"
#include "onmt/document/sentence_model.h"

namespace onmt {

// What is done around the model.
struct Treatment {
  bool splits_sentences = false;
  Protection protection;
  std::shared_ptr<const Glossary> glossary;  // May be null.
};

struct SourcePassage {
  Passage fragments;
  Location at;
};

struct TranslatedPassage {
  Passage fragments;
  float score = 0;  // The mean of its sentences'.
  bool cut = false;
};

// For each passage, from one to `n_best` translations: the n-th has the n-th best of each sentence.
// All the sentences share batches.
std::vector<std::vector<TranslatedPassage>> translate_passages(
    std::span<const SourcePassage* const> passages, const Treatment& treatment,
    SentenceModel& model, int n_best);

}  // namespace onmt
