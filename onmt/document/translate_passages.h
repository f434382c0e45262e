#pragma once

#include "onmt/document/glossary.h"
#include "onmt/document/passage.h"
#include "onmt/document/protection.h"
#include "onmt/document/sentence_model.h"
#include "onmt/document/translation_memory.h"

namespace onmt {

// What is done around the model for one line or file.
struct Treatment {
  SentenceModel::Reading reading;
  bool splits_sentences = false;
  bool guards = false;  // Whatever is no word to the model goes round it.
  const Protection* protection = nullptr;
  const Glossary* glossary = nullptr;   // May be null.
  TranslationMemory* memory = nullptr;  // Likewise.
  std::string prefix;                   // What the translation must start with.
  std::int64_t first_key = 0;           // Tells its random draws from those of other texts.
};

struct SourcePassage {
  Passage fragments;
  Location at;
  const Regex* placeholders = nullptr;  // Those of its format, if that says which they are.
  std::size_t offset = 0;               // In its document.
};

struct PassageTask {
  const SourcePassage* passage;
  const Treatment* treatment;
};

struct TranslatedPassage {
  Passage fragments;
  ScoredText details;  // Without its text. The score is the mean of its sentences'.
};

// Calls `on_end` with each task's index and its translations, as soon as it has them. The n-th has
// the n-th best of each sentence. All the sentences share batches.
void translate_passages(
    std::span<const PassageTask> tasks, SentenceModel& model,
    const std::function<void(std::size_t, std::vector<TranslatedPassage>)>& on_end);

}  // namespace onmt
