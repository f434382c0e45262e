#pragma once

#include <exception>
#include <functional>
#include <stdexcept>
#include <stop_token>

#include "onmt/translate/search.h"

namespace onmt {

// The sentence needs more memory than the limit leaves, even alone.
class DoesNotFit : public std::runtime_error {
 public:
  explicit DoesNotFit(std::size_t index = 0)
      : std::runtime_error("a sentence does not fit in memory"), index(index) {}

  std::size_t index;  // Among those of a call that takes many.
};

class Cancelled : public std::runtime_error {
 public:
  Cancelled() : std::runtime_error("the translation was cancelled") {}
};

// A job's n-best list, or why there is none.
struct JobResult {
  std::vector<Hypothesis> hypotheses;
  std::exception_ptr error;
};

// One sentence to translate. It owns all that it needs, so whoever submits it need not wait.
struct Job {
  Request request;
  std::shared_ptr<const SearchRules> rules;
  std::stop_token stop;  // Ends it with Cancelled.

  // Called once, on one of the batcher's threads. It must neither throw nor wait for another job.
  std::function<void(JobResult)> on_end;

  // Set by a decoder that had to give the job back, so that the next makes room for its whole
  // length.
  bool was_evicted = false;

  std::int64_t length() const { return std::ssize(request.source) + std::ssize(request.prefix); }
};

}  // namespace onmt
