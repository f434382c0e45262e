#pragma once

#include "onmt/document/document.h"
#include "onmt/document/document_options.h"
#include "onmt/document/glossary_file.h"

namespace onmt {

// The one way from a user's text to its translation and its notices, for every front end.
class TextTranslator {
 public:
  // The model must outlive it. The glossary may be null.
  TextTranslator(DocumentOptions options, SentenceModel& model,
                 std::shared_ptr<const Glossary> glossary = nullptr);
  TextTranslator(const TextTranslator&) = delete;
  TextTranslator& operator=(const TextTranslator&) = delete;

  // A line, a few lines, or a file's bytes.
  struct Text {
    std::string bytes;
    Location at;              // The line's place, or the file's name.
    std::int64_t number = 0;  // Among those of one call, from 0, unless `at` has a line.
    std::string prefix = {};  // What the translation must start with. It implies verbatim.
  };

  // Throws InputError if the text is malformed. The result refers to this translator.
  Document read(Text text) const;

  // Calls `on_end` with each document's index and its translations, as soon as it has them. All
  // their sentences share batches.
  void translate(std::span<const Document> documents, const SentenceModel::OnEnd& on_end) const;
  std::vector<Ranked> translate(std::span<const Document> documents) const;

  // Passages are taken on until they have this much text. The work takes up to 200 times as much.
  std::size_t bytes_at_once = 4 << 20;

  // For the documents that are read from here on. May be null.
  TranslationMemory* memory = nullptr;

 private:
  Treatment treatment_for(std::string& text, bool is_verbatim) const;

  DocumentOptions options_;
  SentenceModel& model_;
  Protection protection_;
  std::shared_ptr<const Glossary> glossary_;
};

// For each word of a translation, the word of its source that it attends to most. Words lie between
// spaces, and count from 0.
struct WordLink {
  int source;
  int target;
  float share;  // Of the target word's attention.
};
std::vector<std::vector<WordLink>> link_words(std::span<const Sided<std::string_view>> pairs,
                                              SentenceModel& model);

}  // namespace onmt
