#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "onmt/device/memory_meter.h"
#include "onmt/translate/decoder.h"

namespace onmt {

// Translates the jobs that any number of threads submit, in shared batches, on threads of its own.
// Each job ends by itself: with its result, when it is cancelled, or with its own error. Its result
// does not depend on its company.
class Batcher {
 public:
  struct Limits {
    BatchLimit batch;  // For each worker.
    int threads = 1;
    std::int64_t memory = kUnlimited;  // Besides the weights.
    bool is_background = false;        // Its threads get little time while others want the cores.
  };

  // The models must outlive the batcher.
  Batcher(Ensemble ensemble, const Limits& limits);

  // Cancels the jobs that have not ended.
  ~Batcher();
  Batcher(const Batcher&) = delete;
  Batcher& operator=(const Batcher&) = delete;

  const Ensemble& ensemble() const { return ensemble_; }
  const Limits& limits() const { return limits_; }

  // The jobs start after all earlier ones, and among themselves the longest first.
  void submit(std::vector<Job> jobs);

  // From the next step on, in place of `limits().threads`.
  void set_threads(int threads) { threads_ = threads; }

  // While other work wants the cores, no step is shared among threads, which would then spend most
  // of their time waiting for each other.
  void set_cores_are_busy(bool are_busy) { cores_are_busy_ = are_busy; }

  // Returns once it has no job, and so holds no memory.
  void wait_until_idle();

 private:
  // While it has jobs, the batcher works in rounds. In a round, each worker has one decoder.
  struct Round {
    std::int64_t workers = 1;
    std::int64_t most_jobs = kUnlimited;  // In all.
  };

  void run();
  Round round_wanted();
  void work(const Round& round);
  void end_cancelled_jobs();
  bool refill(Decoder& decoder, const Round& round, std::int64_t& held);
  void retry_with_fewer(std::vector<Job> jobs, const Round& round);
  void put_back(std::vector<Job> jobs);
  bool is_step_small(const Decoder& decoder) const;

  const Ensemble ensemble_;
  const Limits limits_;
  std::atomic<int> threads_;
  std::atomic<bool> cores_are_busy_ = false;
  std::int64_t weight_count_ = 0;

  std::mutex mutex_;  // Guards all that follows.
  std::condition_variable changed_;
  std::deque<Job> queue_;
  std::int64_t running_ = 0;  // Jobs in decoders.
  bool is_in_round_ = false;
  bool round_is_ending_ = false;
  bool is_closing_ = false;
  // After memory has run out, fewer jobs run at once until they are much shorter than those were.
  std::int64_t most_jobs_ = kUnlimited;
  std::int64_t length_that_ran_out_ = 0;

  std::thread thread_;
};

// For a caller that has the batcher to itself: submits the requests, and waits for their n-best
// lists. The first to fail cancels the others, and its error is thrown. `on_progress` is told, on
// the caller's thread, how many more have ended.
std::vector<std::vector<Hypothesis>> search_all(
    Batcher& batcher, const std::shared_ptr<const SearchRules>& rules,
    std::vector<Request> requests, const std::function<void(std::int64_t)>& on_progress = {});

}  // namespace onmt
