#pragma once

#include "onmt/commands/translate/config.h"
#include "onmt/document/translate_texts.h"
#include "onmt/translate/engine_sentences.h"

namespace onmt {

// What a job puts around the model: its glossary, its translation memory and its files' formats.
class JobTexts {
 public:
  JobTexts(const TranslateConfig& config, EngineSentences& sentences);

  // It saves the memory, so that a job that has failed need not do the same work again.
  ~JobTexts();
  JobTexts(const JobTexts&) = delete;
  JobTexts& operator=(const JobTexts&) = delete;

  // Any of them translates the documents that the others have read.
  const TextTranslator& translator(const std::string& format);

  // Of the glossary's rows.
  Notices notices() const { return terms_ ? terms_->notices : Notices(); }

  // Saves the memory, and logs what use it was.
  void finish();

 private:
  const TranslateConfig& config_;
  EngineSentences& sentences_;
  std::shared_ptr<const GlossaryFile::Terms> terms_;
  std::optional<TranslationMemory> memory_;
  std::map<std::string, TextTranslator> translators_;
};

}  // namespace onmt
