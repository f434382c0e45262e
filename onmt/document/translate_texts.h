#pragma once

#include "onmt/document/document.h"
#include "onmt/document/document_options.h"

namespace onmt {

// Translates lines or whole files as the options say. Threads can share one.
class TextTranslator {
 public:
  // Reads the options' glossary, unless it is given one. `target_language` may be empty.
  TextTranslator(const DocumentOptions& options, const std::string& target_language,
                 std::shared_ptr<const Glossary> glossary = nullptr);

  // Throws InputError if the text is malformed. `at` is the line's place, or the file's name.
  Document read(std::string text, const Location& at) const;

  // For each document, from one to `n_best` translations. All their sentences share batches.
  std::vector<std::vector<ScoredText>> translate(std::span<const Document> documents,
                                                 SentenceModel& model, int n_best = 1) const;

 private:
  void (*read_)(Document&);
  Treatment treatment_;
  std::string target_language_;
};

}  // namespace onmt
