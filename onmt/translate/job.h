#pragma once

#include <exception>
#include <functional>
#include <stdexcept>
#include <stop_token>

#include "onmt/translate/search/search.h"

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

// Aligning and scoring take the request's prefix for the whole target.
enum class JobKind { embed, align, score, translate };

// Background jobs pause, with their state kept, while others are there.
enum class Priority { foreground, background };

// Jobs of one priority and kind share batches.
inline constexpr int kLanesPerPriority = 4;
inline constexpr int kLanes = 2 * kLanesPerPriority;

struct JobResult {
  std::vector<Hypothesis> hypotheses;  // Of a translation: its n-best list.

  // For each target token and the end token: its log-probability, or its attention to each source
  // token. Or the source's embedding.
  std::vector<float> values;
  std::exception_ptr error;
};

// One sentence's work. It owns all that it needs, so whoever submits it need not wait.
struct Job {
  Request request;
  std::shared_ptr<const SearchRules> rules;
  std::stop_token stop;  // Ends it with Cancelled.

  // Called once, on one of the scheduler's threads. It must neither throw nor wait for another job.
  std::function<void(JobResult)> on_end;

  JobKind kind = JobKind::translate;
  Priority priority = Priority::foreground;
  bool was_evicted = false;  // From a full cache. Next time, room is made for its whole length.

  int lane() const {
    return static_cast<int>(priority) * kLanesPerPriority + static_cast<int>(kind);
  }
  std::int64_t length() const { return std::ssize(request.source) + std::ssize(request.prefix); }
  std::int64_t tokens() const { return length() + 1; }  // With the end token, so never 0.
};

}  // namespace onmt
