#pragma once

#include "onmt/document/translate_passages.h"

namespace onmt {

// Gathers passages until they fill batches. What a translation memory has whole never waits, and an
// ICU message waits as its branches.
class PassageQueue {
 public:
  using OnEnd = std::function<void(std::vector<TranslatedPassage>)>;

  PassageQueue(SentenceModel& model, std::size_t most_bytes)
      : model_(model), most_bytes_(most_bytes) {}

  // The task's passage and treatment must last until its end.
  void add(const PassageTask& task, OnEnd on_end);

  // Ends all that wait.
  void flush();

 private:
  bool add_branches(const PassageTask& task, const OnEnd& on_end);
  void enqueue(const PassageTask& task, OnEnd on_end);

  SentenceModel& model_;
  std::size_t most_bytes_;
  std::size_t bytes_ = 0;
  std::vector<PassageTask> tasks_;
  std::vector<OnEnd> ends_;  // One for each task.
};

}  // namespace onmt
