#pragma once

#include "onmt/data/batching.h"
#include "onmt/translate/step.h"

namespace onmt {

// The jobs that one worker runs, under continuous batching: each is at its own step, with its own
// rules and beam, and frees its place in the cache for the next when it ends. All lanes share the
// cache, and a step serves one lane.
class RunningBatch {
 public:
  struct Limits {
    BatchLimit batch;  // For each lane.
    std::int64_t most_jobs = 0;
    std::int64_t memory = 0;  // For the cache and the activations.
    std::int64_t usual_cache = std::numeric_limits<std::int64_t>::max();  // As in Scheduler.
  };

  // The model must outlive it.
  RunningBatch(const InferenceModel& model, const Limits& limits);

  std::int64_t size() const;
  std::int64_t size(int lane) const { return std::ssize(lanes_[lane].slots); }
  std::int64_t rows(int lane) const;    // That its next step computes.
  std::int64_t tokens(int lane) const;  // That its jobs were given.

  // The kinds of one priority take turns. Nothing if it has no jobs.
  std::optional<int> next_lane(Priority priority) const;

  // After a lane has been full, it waits until a quarter of its jobs have ended, so that prefill
  // gets several sentences at once.
  bool wants_jobs(int lane) const {
    return size(lane) <= lanes_[lane].size_when_full - lanes_[lane].size_when_full / 4;
  }

  // Takes the job over, unless there is no room for it. An empty batch takes any.
  bool add(Job& job);

  // Scores or aligns the lane's jobs, or adds a token to each of its hypotheses; on a GPU, a few.
  // Ends the jobs that are done, have failed or were cancelled. If the cache is full, some
  // jobs lose their place and are returned. Throws c10::OutOfMemoryError if the
  // cache cannot hold even one job. After Preempted, it can simply be called again.
  std::vector<Job> step(int lane);

  // For after any other exception, when the batch is of no more use.
  std::vector<Job> take_jobs();

 private:
  struct Lane {
    Slots slots;  // Oldest first.
    std::int64_t size_when_full = std::numeric_limits<std::int64_t>::max();
  };

  std::int64_t cache_bytes() const;
  bool has_room_for(const Job& job, Footprint load) const;
  void run_forced(Slots& slots);
  void prefill(Slots& slots);
  void decode(Slots& slots);
  void evict_one();

  const InferenceModel& model_;
  Limits limits_;
  std::unique_ptr<DecodingState> state_;
  std::array<Lane, kLanes> lanes_;
  std::array<int, 2> turns_{};  // For each priority, the kind that is asked first.
  std::vector<Job> evicted_;
};

}  // namespace onmt
