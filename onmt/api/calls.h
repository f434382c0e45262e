#pragma once

#include <list>

#include "onmt/api/translator.h"
#include "onmt/translate/loaded_model.h"

namespace onmt {

// The calls to translate. The pipeline waits for the model, so each runs on a thread of its own,
// unless its caller waits anyway.
class Calls {
 public:
  explicit Calls(const LoadedModel& model) : model_(model) {}

  // Cancels the calls that have not ended.
  ~Calls();
  Calls(const Calls&) = delete;
  Calls& operator=(const Calls&) = delete;

  Translator::Submission start(const std::vector<Translator::Input>& inputs,
                               const CallOptions& options, bool waits);

 private:
  struct Running {
    std::stop_source stop;
    std::future<void> ended;
  };

  const LoadedModel& model_;
  std::mutex mutex_;
  std::list<Running> running_;
};

}  // namespace onmt
