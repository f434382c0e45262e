#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <future>
#include <mutex>
#include <thread>

#include "onmt/data/draws.h"

namespace onmt {

// Who shares the work of preparing draws.
struct Workers {
  using Numbers = std::vector<std::int32_t>;

  int threads = 1;  // Of this rank.
  int rank = 0;
  int ranks = 1;
  // With several ranks: every rank's numbers, in order. All ranks call it at the same draw.
  std::function<std::vector<Numbers>(const Numbers&)> all_gather;
};

// Prepares draws on several threads, and hands them out in their order. The draws are cut into
// chunks, which the ranks take in turn and then give to each other.
class DrawQueue {
 public:
  // The preparer must outlive the queue.
  DrawQueue(const DrawPreparer& preparer, DrawOrder order, Workers workers);

  // Nothing if preparing this draw threw. So an error comes at the same draw, on every rank.
  std::optional<Drawn> next();

  // Lets the threads get about this many draws ahead of `next`.
  void run_ahead(std::int64_t draws);

 private:
  struct Task {
    std::vector<Draw> draws;
    std::promise<DrawnChunk> result;
  };

  std::optional<Task> take_task(const std::stop_token& stop);
  void work(const std::stop_token& stop);
  DrawnChunk next_own_chunk();

  const DrawPreparer& preparer_;
  Workers workers_;
  std::deque<std::optional<Drawn>> ready_;  // Used by the caller's thread alone.

  std::mutex mutex_;  // Guards the next three.
  DrawOrder order_;
  std::deque<std::future<DrawnChunk>> started_;
  std::size_t most_started_ = 0;
  std::condition_variable_any changed_;

  std::vector<std::jthread> threads_;  // Last, so that they have ended before the rest goes.
};

}  // namespace onmt
