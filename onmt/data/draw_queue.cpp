#include "onmt/data/draw_queue.h"

#include <algorithm>

namespace onmt {
namespace {

// Some tens of milliseconds of work: much more than it takes to hand a chunk to another rank.
constexpr std::int64_t kChunkDraws = 512;

}  // namespace

DrawQueue::DrawQueue(const DrawPreparer& preparer, DrawOrder order, Workers workers)
    : preparer_(preparer), workers_(std::move(workers)), order_(std::move(order)) {
  run_ahead(0);
  for (int thread = 0; thread < workers_.threads; ++thread) {
    threads_.emplace_back([this](const std::stop_token& stop) { work(stop); });
  }
}

void DrawQueue::run_ahead(std::int64_t draws) {
  const std::scoped_lock lock(mutex_);
  most_started_ = 2 * workers_.threads + draws / kChunkDraws / workers_.ranks;
  changed_.notify_all();
}

std::optional<DrawQueue::Task> DrawQueue::take_task(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, stop, [&] { return started_.size() < most_started_; });
  if (stop.stop_requested()) return std::nullopt;
  Task task;
  for (std::int64_t index = 0; index < workers_.ranks * kChunkDraws; ++index) {
    const Draw draw = order_.next();
    if (index / kChunkDraws == workers_.rank) task.draws.push_back(draw);
  }
  started_.push_back(task.result.get_future());
  changed_.notify_all();
  return task;
}

void DrawQueue::work(const std::stop_token& stop) {
  while (std::optional<Task> task = take_task(stop)) {
    DrawnChunk chunk;
    for (const Draw draw : task->draws) {
      if (stop.stop_requested()) return;
      try {
        chunk.emplace_back(preparer_.prepare(draw));
      } catch (const std::exception&) {
        chunk.emplace_back(std::nullopt);
      }
    }
    task->result.set_value(std::move(chunk));
  }
}

DrawnChunk DrawQueue::next_own_chunk() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return !started_.empty(); });
  std::future<DrawnChunk> chunk = std::move(started_.front());
  started_.pop_front();
  changed_.notify_all();
  lock.unlock();
  return chunk.get();
}

std::optional<Drawn> DrawQueue::next() {
  const auto add = [&](DrawnChunk chunk) { std::ranges::move(chunk, std::back_inserter(ready_)); };
  if (ready_.empty() && workers_.ranks == 1) {
    add(next_own_chunk());
  } else if (ready_.empty()) {
    for (const auto& numbers : workers_.all_gather(encode(next_own_chunk()))) add(decode(numbers));
  }
  std::optional<Drawn> drawn = std::move(ready_.front());
  ready_.pop_front();
  return drawn;
}

}  // namespace onmt
