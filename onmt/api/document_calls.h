#pragma once

#include <list>

#include "onmt/api/translator.h"
#include "onmt/translate/loaded_model.h"

namespace onmt {

// The calls that use the options for documents. Each waits for the model more than once, so it
// runs on a thread of its own.
class DocumentCalls {
 public:
  explicit DocumentCalls(const LoadedModel& model) : model_(model) {}

  // Cancels the calls that have not ended.
  ~DocumentCalls();
  DocumentCalls(const DocumentCalls&) = delete;
  DocumentCalls& operator=(const DocumentCalls&) = delete;

  Translator::Submission start(const std::vector<Translator::Input>& inputs,
                               const CallOptions& call);

 private:
  struct Call {
    std::stop_source stop;
    std::future<void> ended;
  };

  const LoadedModel& model_;
  std::mutex mutex_;
  std::list<Call> calls_;
};

}  // namespace onmt
