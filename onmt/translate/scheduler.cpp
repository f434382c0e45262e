#include "onmt/translate/scheduler.h"

#include <ATen/Parallel.h>
#include <c10/core/DeviceGuard.h>
#include <c10/core/InferenceMode.h>
#include <c10/util/ScopeExit.h>

#include <csignal>
#include <ranges>

#include "onmt/base/preemption.h"
#include "onmt/device/faults.h"
#include "onmt/device/scoped_threads.h"

namespace onmt {
namespace {

// With fewer jobs for each core, it is quicker to share each GEMM among the cores.
constexpr std::int64_t kFewestJobsPerWorker = 4;

template <class Jobs>
void fail_all(const Jobs& jobs, const std::exception_ptr& error) {
  for (const Job& job : jobs) job.on_end({.error = error});
}

// A signal for the process then goes to one of the program's own threads.
std::thread thread_without_signals(std::function<void()> work) {
  sigset_t blocked;
  sigset_t before;
  sigfillset(&blocked);
  for (const int fault : {SIGBUS, SIGSEGV, SIGFPE, SIGILL}) sigdelset(&blocked, fault);
  pthread_sigmask(SIG_BLOCK, &blocked, &before);
  const auto restore =
      c10::make_scope_exit([&] { pthread_sigmask(SIG_SETMASK, &before, nullptr); });
  return std::thread(std::move(work));
}

// The steps that are under way, by priority. Schedulers share the cores, and so share these.
std::atomic<int>& steps_under_way(Priority priority) {
  static std::array<std::atomic<int>, 2> counts{};
  return counts[static_cast<int>(priority)];
}

}  // namespace

Scheduler::~Scheduler() {
  {
    const std::scoped_lock lock(mutex_);
    is_closing_ = true;
  }
  changed_.notify_all();
  if (thread_.joinable()) thread_.join();
  for (const auto& queue : queues_) fail_all(queue, std::make_exception_ptr(Cancelled()));
}

void Scheduler::submit(std::vector<Job> jobs) {
  std::ranges::stable_sort(jobs, std::greater(), &Job::length);
  {
    const std::scoped_lock lock(mutex_);
    for (Job& job : jobs) {
      if (job.priority == Priority::foreground) has_urgent_news_ = true;
      queues_[job.lane()].push_back(std::move(job));
    }
    // Not before, so that a program may load a model and then fork.
    if (!thread_.joinable()) thread_ = thread_without_signals([this] { serve(); });
  }
  changed_.notify_all();
}

void Scheduler::run(std::vector<Job> jobs, const Caller& caller, const Use& use) {
  std::optional all = std::move(jobs);
  run([&] { return std::exchange(all, std::nullopt); }, caller, use);
}

void Scheduler::run(const MoreJobs& next, const Caller& caller, const Use& use) {
  struct Inbox {
    std::mutex mutex;
    std::condition_variable has_results;
    std::vector<std::pair<std::size_t, JobResult>> results;
  };
  const auto inbox = std::make_shared<Inbox>();
  std::stop_source stop;
  const std::stop_callback pass_on(caller.stop, [&] { stop.request_stop(); });
  const auto leave_no_job = c10::make_scope_exit([&] { stop.request_stop(); });
  std::size_t count = 0;
  while (std::optional<std::vector<Job>> jobs = next()) {
    for (Job& job : *jobs) {
      job.priority = caller.priority;
      job.stop = stop.get_token();
      job.on_end = [inbox, index = count++](JobResult result) {
        const std::scoped_lock lock(inbox->mutex);
        inbox->results.emplace_back(index, std::move(result));
        inbox->has_results.notify_one();
      };
    }
    submit(std::move(*jobs));
  }

  constexpr std::chrono::milliseconds kBetweenReports(50);
  for (auto next_report = std::chrono::steady_clock::now() + kBetweenReports; count > 0;) {
    std::unique_lock lock(inbox->mutex);
    inbox->has_results.wait_until(lock, next_report, [&] { return !inbox->results.empty(); });
    auto results = std::exchange(inbox->results, {});
    lock.unlock();
    count -= results.size();
    for (auto& [index, result] : results) {
      try {
        if (result.error) std::rethrow_exception(result.error);
      } catch (const DoesNotFit&) {
        throw DoesNotFit(index);
      }
      use(index, std::move(result));
    }
    if (std::chrono::steady_clock::now() < next_report) continue;
    if (caller.while_waiting) caller.while_waiting();
    next_report = std::chrono::steady_clock::now() + kBetweenReports;
  }
}

void Scheduler::serve() {
  while (true) {
    std::unique_lock lock(mutex_);
    if (waiting() == 0) most_jobs_ = kUnlimited;
    changed_.wait(lock, [&] { return is_closing_ || waiting() > 0; });
    if (is_closing_) return;
    const Round round = round_wanted();
    round_is_ending_ = false;
    lock.unlock();
    if (round.workers == 1) {
      work(round);
    } else {
      const ScopedThreads one_for_each(static_cast<int>(round.workers));
      at::parallel_for(0, round.workers, 1,
                       [&](std::int64_t /*first*/, std::int64_t /*end*/) { work(round); });
    }
  }
}

std::int64_t Scheduler::waiting() const {
  std::int64_t count = 0;
  for (const auto& queue : queues_) count += std::ssize(queue);
  return count;
}

// For the jobs that wait now. A worker on each core never waits for another, as the threads within
// one GEMM do.
Scheduler::Round Scheduler::round_wanted() {
  // A short request says nothing of the document that waits behind it.
  const Job& next = std::find_if_not(queues_.rbegin(), queues_.rend(), std::ranges::empty)->front();
  if (2 * next.length() <= length_that_ran_out_) most_jobs_ = kUnlimited;
  if (!model_.backend().device.is_cpu() || model_.is_bound_by_weights()) return {1, most_jobs_};
  const int threads = threads_;
  const std::int64_t enough = kFewestJobsPerWorker * threads;
  const bool has_enough = std::min(waiting(), most_jobs_) >= enough &&
                          model_.footprint(next).expected_cache <= limits_.memory / 2 / enough;
  return {has_enough ? threads : 1, most_jobs_};
}

void Scheduler::work(const Round& round) {
  // After it has been passed over this often, background work takes a step in any case.
  constexpr int kMostTurnsMissed = 100;
  const c10::InferenceMode without_autograd;
  RunningBatch batch(model_, {limits_.batch, round.most_jobs / round.workers,
                              limits_.memory / round.workers, limits_.usual_cache / round.workers});
  ByLane held{};  // This worker's share of `running_`.
  try {
    const c10::DeviceGuard on_this_thread(model_.backend().device);
    for (int turns_missed = 0; refill(batch, round, held);) {
      const std::optional<int> foreground = batch.next_lane(Priority::foreground);
      const std::optional<int> background = batch.next_lane(Priority::background);
      const bool is_due = background && ++turns_missed > kMostTurnsMissed;
      if (foreground && !is_due) {
        try_step(batch, *foreground, round, /*yields=*/false);
      } else if (background && try_step(batch, *background, round, /*yields=*/!is_due)) {
        turns_missed = 0;
      }
    }
    put_back(batch.take_jobs());  // It has some only if the scheduler is closing.
  } catch (const c10::Error& error) {
    if (is_out_of_memory(error)) {
      retry_with_fewer(batch.take_jobs(), round);
    } else {
      fail_all(batch.take_jobs(), std::current_exception());
    }
  } catch (const std::exception&) {
    fail_all(batch.take_jobs(), std::current_exception());
  }
  {
    const std::scoped_lock lock(mutex_);
    for (int lane = 0; lane < kLanes; ++lane) running_[lane] -= held[lane];
    round_is_ending_ = true;
  }
  changed_.notify_all();
}

// A step that `yields` is dropped as soon as foreground jobs come, and leaves the cores to those of
// other models.
bool Scheduler::try_step(RunningBatch& batch, int lane, const Round& round, bool yields) {
  using enum Priority;
  const int urgent = steps_under_way(foreground);
  if (yields && urgent > 0 && urgent + steps_under_way(background) >= threads_) {
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
    return false;
  }
  // Threads wait for each other after every operator, and one that has lost its core holds them all
  // up for milliseconds. A step of about a millisecond is not worth that.
  constexpr std::int64_t kMostMultiplications = 64'000'000;
  constexpr std::int64_t kRowsForFree = 8;  // Reading the weights takes as long as this many.
  const Priority own = lane < kLanesPerPriority ? foreground : background;
  const bool is_alone =
      round.workers > 1 || steps_under_way(own == foreground ? background : foreground) > 0 ||
      weight_count_ * std::max(batch.rows(lane), kRowsForFree) < kMostMultiplications;
  const ScopedThreads threads(is_alone ? 1 : threads_.load());
  const Preemptible preemptible(yields ? &has_urgent_news_ : nullptr);
  ++steps_under_way(own);
  const auto uncount = c10::make_scope_exit([&] { --steps_under_way(own); });
  try {
    put_back(batch.step(lane));
  } catch (const Preempted&) {
    return false;
  }
  return true;
}

void Scheduler::end_cancelled_jobs() {
  const auto is_wanted = [](const Job& job) { return !job.stop.stop_requested(); };
  std::vector<Job> cancelled;
  std::unique_lock lock(mutex_);
  for (auto& queue : queues_) {
    if (std::ranges::all_of(queue, is_wanted)) continue;
    const auto first = std::stable_partition(queue.begin(), queue.end(), is_wanted);
    std::move(first, queue.end(), std::back_inserter(cancelled));
    queue.erase(first, queue.end());
  }
  lock.unlock();
  if (!cancelled.empty()) fail_all(cancelled, std::make_exception_ptr(Cancelled()));
}

// Moves jobs from the queues to the batch. False once this worker's round is over.
bool Scheduler::refill(RunningBatch& batch, const Round& round, ByLane& held) {
  end_cancelled_jobs();
  std::unique_lock lock(mutex_);
  while (!is_closing_) {
    if (waiting() > 0) {
      const Round wanted = round_wanted();
      round_is_ending_ |= wanted.workers > round.workers || wanted.most_jobs > round.most_jobs;
    }
    for (int lane = 0; lane < kLanes; ++lane) {
      std::deque<Job>& queue = queues_[lane];
      const std::int64_t others = running_[lane] - held[lane];
      // While a round ends, it takes only jobs that overtake those that it waits for.
      if ((!round_is_ending_ ||
           (lane < kLanesPerPriority && batch.next_lane(Priority::background))) &&
          batch.wants_jobs(lane)) {
        // By tokens, since the longest jobs come first, and one worker would get all of those.
        std::int64_t own = batch.tokens(lane);
        std::int64_t all = others + own;
        for (const Job& job : queue) all += job.tokens();
        while (!queue.empty() && own * round.workers < all) {
          own += queue.front().tokens();
          if (!batch.add(queue.front())) break;
          queue.pop_front();
        }
      }
      running_[lane] = others + (held[lane] = batch.tokens(lane));
    }
    if (std::ranges::all_of(queues_ | std::views::take(kLanesPerPriority), std::ranges::empty))
      has_urgent_news_ = false;
    if (batch.size() > 0 || running_ == ByLane() || round_is_ending_) return batch.size() > 0;
    changed_.wait(lock);  // Another worker is still busy, and more jobs may come meanwhile.
  }
  return false;
}

void Scheduler::retry_with_fewer(std::vector<Job> jobs, const Round& round) {
  std::unique_lock lock(mutex_);
  if (round.most_jobs == 1) {
    most_jobs_ = kUnlimited;  // The job that was to blame is gone.
    lock.unlock();
    return fail_all(jobs, std::make_exception_ptr(DoesNotFit()));
  }
  most_jobs_ =
      std::clamp<std::int64_t>(std::ssize(jobs) * round.workers / 2, 1, round.most_jobs / 2);
  // The first of them is the next to run, so the limit holds at least for that one.
  length_that_ran_out_ = jobs.empty() ? 0 : jobs.front().length();
  round_is_ending_ = true;
  lock.unlock();
  put_back(std::move(jobs));
}

void Scheduler::put_back(std::vector<Job> jobs) {
  if (jobs.empty()) return;
  {
    const std::scoped_lock lock(mutex_);
    for (Job& job : std::views::reverse(jobs)) queues_[job.lane()].push_front(std::move(job));
  }
  changed_.notify_all();
}

}  // namespace onmt
