#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "onmt/device/memory_meter.h"
#include "onmt/translate/running_batch.h"

namespace onmt {

// Whoever waits for some jobs.
struct Caller {
  Priority priority = Priority::foreground;
  std::stop_token stop;                 // Ends its calls with Cancelled.
  std::function<void()> while_waiting;  // Called on its thread, every 50 ms. It may throw.
};

// Runs the jobs that any number of threads submit, in shared batches, on threads of its own, under
// one memory budget. Each job ends by itself: with its result, when it is cancelled, or with its
// own error. Its result does not depend on its company.
class Scheduler {
 public:
  struct Limits {
    BatchLimit batch;  // For each worker.
    int threads = 1;
    std::int64_t memory = kUnlimited;  // Besides the weights.
    std::int64_t usual_cache =
        kUnlimited;  // No more jobs run together than are likely to fill this.
  };

  // The model must outlive the scheduler.
  Scheduler(const InferenceModel& model, const Limits& limits) : model_(model), limits_(limits) {}

  // Cancels the jobs that have not ended.
  ~Scheduler();
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;

  const InferenceModel& model() const { return model_; }
  const Limits& limits() const { return limits_; }

  // The jobs start after the earlier ones of their lane, and among themselves the longest first.
  void submit(std::vector<Job> jobs);

  using Use = std::function<void(std::size_t, JobResult)>;

  // Submits the jobs, and gives each one's index and result to `use`, on this thread, as it ends.
  // The first failure cancels the others, and is thrown.
  void run(std::vector<Job> jobs, const Caller& caller, const Use& use);

  // The same for jobs that `next` makes a few at a time, until it gives nothing. The workers begin
  // with the first while it makes the rest.
  using MoreJobs = std::function<std::optional<std::vector<Job>>()>;
  void run(const MoreJobs& next, const Caller& caller, const Use& use);

  // From the next step on, in place of `limits().threads`.
  void set_threads(int threads) { threads_ = threads; }

 private:
  using ByLane = std::array<std::int64_t, kLanes>;

  // While it has jobs, the scheduler works in rounds. In a round, each worker has one batch.
  struct Round {
    std::int64_t workers = 1;
    std::int64_t most_jobs = kUnlimited;  // In all.
  };

  void serve();
  std::int64_t waiting() const;
  Round round_wanted();
  void work(const Round& round);
  bool try_step(RunningBatch& batch, int lane, const Round& round, bool yields);
  void end_cancelled_jobs();
  bool refill(RunningBatch& batch, const Round& round, ByLane& held);
  void retry_with_fewer(std::vector<Job> jobs, const Round& round);
  void put_back(std::vector<Job> jobs);

  const InferenceModel& model_;
  const Limits limits_;
  const std::int64_t weight_count_ = model_.weight_count();
  std::atomic<int> threads_ = limits_.threads;
  std::atomic<bool> has_urgent_news_ = false;  // Foreground jobs have come that no worker has seen.

  std::mutex mutex_;  // Guards all that follows.
  std::condition_variable changed_;
  std::array<std::deque<Job>, kLanes> queues_;
  ByLane running_{};  // The tokens of the workers' jobs.
  bool round_is_ending_ = false;
  bool is_closing_ = false;
  // After memory has run out, fewer jobs run at once until they are much shorter than those were.
  std::int64_t most_jobs_ = kUnlimited;
  std::int64_t length_that_ran_out_ = 0;

  std::thread thread_;
};

}  // namespace onmt
