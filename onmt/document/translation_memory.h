#pragma once

#include <optional>
#include "onmt/base/file_lock.h"
#include "onmt/document/passage.h"
#include "onmt/document/sentence_model.h"
#include "onmt/text/words.h"

namespace onmt {

// Exact matches from a TMX file, and the model's sentences for the next run. A file that another
// program made is only read: the model's then go to <name>.machine.tmx beside it.
class TranslationMemory {
 public:
  // The file need not exist. `settings` stands for the model and its options: what was translated
  // with others is not reused, unless somebody has corrected it.
  TranslationMemory(const std::string& path, Sided<std::string> languages, std::string settings);

  // A person's translation of all of a passage that has no markup.
  std::optional<Passage> recall(const Passage& passage, const SentenceModel::Reading& reading);

  // Empty if there is none.
  Ranked recall(const SentenceModel::Source& sentence);

  void add(const SentenceModel::Source& sentence, const ScoredText& translation);

  // Adds what is new to the file.
  void save();

  // For the log.
  std::string summary() const;

 private:
  // Returns whether we made it.
  bool read(const std::string& path);

  std::string unit_of(const std::string& source, const std::string& target) const;

  Sided<std::string> languages_;
  std::string settings_;
  std::string own_path_;
  std::optional<FileLock> lock_;
  StringMap<std::string> by_people_;
  StringMap<std::string> by_model_;
  std::string unsaved_;  // As TMX.
  std::int64_t reused_ = 0;
  std::int64_t translated_ = 0;
};

}  // namespace onmt
