#include "onmt/translate/batcher.h"

#include <ATen/Parallel.h>
#include <c10/core/DeviceGuard.h>
#include <c10/core/InferenceMode.h>
#include <c10/util/ScopeExit.h>
#include <sys/resource.h>

#include <csignal>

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

}  // namespace

Batcher::Batcher(Ensemble ensemble, const Limits& limits)
    : ensemble_(std::move(ensemble)), limits_(limits), threads_(limits.threads) {
  for (const Transformer* model : ensemble_.models)
    weight_count_ += model->parameters().count(false);
}

Batcher::~Batcher() {
  {
    const std::scoped_lock lock(mutex_);
    is_closing_ = true;
  }
  changed_.notify_all();
  if (thread_.joinable()) thread_.join();
  fail_all(queue_, std::make_exception_ptr(Cancelled()));
}

void Batcher::submit(std::vector<Job> jobs) {
  std::ranges::stable_sort(jobs, std::greater(), &Job::length);
  {
    const std::scoped_lock lock(mutex_);
    std::ranges::move(jobs, std::back_inserter(queue_));
    // Not before, so that a program may load a model and then fork.
    if (!thread_.joinable()) thread_ = thread_without_signals([this] { run(); });
  }
  changed_.notify_all();
}

void Batcher::wait_until_idle() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return queue_.empty() && !is_in_round_; });
}

void Batcher::run() {
  // On Linux this is one thread's priority, which the threads that it starts inherit.
  constexpr int kBackgroundNiceness = 15;
  if (limits_.is_background) setpriority(PRIO_PROCESS, 0, kBackgroundNiceness);
  while (true) {
    std::unique_lock lock(mutex_);
    if (queue_.empty()) most_jobs_ = kUnlimited;
    is_in_round_ = false;
    changed_.notify_all();
    changed_.wait(lock, [&] { return is_closing_ || !queue_.empty(); });
    if (is_closing_) return;
    const Round round = round_wanted();
    is_in_round_ = true;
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

// For the jobs that wait now. A worker on each core never waits for another, as the threads within
// one GEMM do.
Batcher::Round Batcher::round_wanted() {
  if (2 * queue_.front().length() <= length_that_ran_out_) most_jobs_ = kUnlimited;
  if (!ensemble_.backend.device.is_cpu()) return {1, most_jobs_};
  const int threads = threads_;
  const std::int64_t enough = kFewestJobsPerWorker * threads;
  const bool has_enough =
      std::min(std::ssize(queue_), most_jobs_) >= enough &&
      Footprint::of(queue_.front(), ensemble_).expected_cache <= limits_.memory / 2 / enough;
  return {has_enough ? threads : 1, most_jobs_};
}

// Threads wait for each other after every operator, and one that has lost its core to another
// process holds them all up for milliseconds. A step of about a millisecond is not worth that.
bool Batcher::is_step_small(const Decoder& decoder) const {
  constexpr std::int64_t kMostMultiplications = 64'000'000;
  constexpr std::int64_t kRowsForFree = 8;  // Reading the weights takes as long as this many.
  return weight_count_ * std::max(decoder.hypotheses(), kRowsForFree) < kMostMultiplications;
}

void Batcher::work(const Round& round) {
  const c10::InferenceMode without_autograd;
  Decoder decoder(ensemble_,
                  {limits_.batch, round.most_jobs / round.workers, limits_.memory / round.workers});
  std::int64_t held = 0;  // This decoder's share of `running_`.
  try {
    const c10::DeviceGuard on_this_thread(ensemble_.backend.device);
    while (refill(decoder, round, held)) {
      const bool is_alone = round.workers > 1 || cores_are_busy_ || is_step_small(decoder);
      const ScopedThreads threads(is_alone ? 1 : threads_.load());
      put_back(decoder.step());
    }
    put_back(decoder.take_jobs());  // It has some only if the batcher is closing.
  } catch (const c10::Error& error) {
    if (is_out_of_memory(error)) {
      retry_with_fewer(decoder.take_jobs(), round);
    } else {
      fail_all(decoder.take_jobs(), std::current_exception());
    }
  } catch (const std::exception&) {
    fail_all(decoder.take_jobs(), std::current_exception());
  }
  {
    const std::scoped_lock lock(mutex_);
    running_ -= held;
    round_is_ending_ = true;
  }
  changed_.notify_all();
}

void Batcher::end_cancelled_jobs() {
  const auto is_wanted = [](const Job& job) { return !job.stop.stop_requested(); };
  std::unique_lock lock(mutex_);
  if (std::ranges::all_of(queue_, is_wanted)) return;
  const auto first = std::stable_partition(queue_.begin(), queue_.end(), is_wanted);
  std::vector<Job> cancelled(std::make_move_iterator(first), std::make_move_iterator(queue_.end()));
  queue_.erase(first, queue_.end());
  lock.unlock();
  fail_all(cancelled, std::make_exception_ptr(Cancelled()));
}

// Moves jobs from the queue to the decoder. False once this worker's round is over.
bool Batcher::refill(Decoder& decoder, const Round& round, std::int64_t& held) {
  end_cancelled_jobs();
  std::unique_lock lock(mutex_);
  const auto count_own = [&] { running_ += decoder.size() - std::exchange(held, decoder.size()); };
  count_own();
  while (!is_closing_) {
    if (!queue_.empty()) {
      const Round wanted = round_wanted();
      if (wanted.workers > round.workers || wanted.most_jobs > round.most_jobs)
        round_is_ending_ = true;
    }
    const std::int64_t fair_share =
        (running_ + std::ssize(queue_) + round.workers - 1) / round.workers;
    if (!round_is_ending_ && decoder.wants_jobs()) {
      while (!queue_.empty() && decoder.size() < fair_share && decoder.add(queue_.front()))
        queue_.pop_front();
    }
    count_own();
    if (held > 0 || running_ == 0 || round_is_ending_) return held > 0;
    changed_.wait(lock);  // Another worker is still busy, and more jobs may come meanwhile.
  }
  return false;
}

void Batcher::retry_with_fewer(std::vector<Job> jobs, const Round& round) {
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
  queue_.insert(queue_.begin(), std::move_iterator(jobs.begin()), std::move_iterator(jobs.end()));
}

void Batcher::put_back(std::vector<Job> jobs) {
  if (jobs.empty()) return;
  {
    const std::scoped_lock lock(mutex_);
    queue_.insert(queue_.begin(), std::move_iterator(jobs.begin()), std::move_iterator(jobs.end()));
  }
  changed_.notify_all();
}

std::vector<std::vector<Hypothesis>> search_all(
    Batcher& batcher, const std::shared_ptr<const SearchRules>& rules,
    std::vector<Request> requests, const std::function<void(std::int64_t)>& on_progress) {
  std::vector<std::vector<Hypothesis>> results(requests.size());
  std::mutex mutex;  // Guards the next three.
  std::int64_t left = std::ssize(requests);
  std::exception_ptr error;
  std::size_t failed_index = 0;
  std::condition_variable all_ended;
  std::stop_source stop;

  std::vector<Job> jobs;
  jobs.reserve(requests.size());
  for (std::size_t index = 0; index < requests.size(); ++index) {
    jobs.push_back(
        {std::move(requests[index]), rules, stop.get_token(), [&, index](JobResult result) {
           const std::scoped_lock lock(mutex);
           results[index] = std::move(result.hypotheses);
           if (result.error && stop.request_stop())
             std::tie(error, failed_index) = std::pair(result.error, index);
           if (--left == 0) all_ended.notify_one();
         }});
  }
  batcher.submit(std::move(jobs));

  // The jobs refer to this function's variables, so they must end first if `on_progress` throws.
  const auto outlive_the_jobs = c10::make_scope_exit([&] {
    stop.request_stop();
    batcher.wait_until_idle();
  });
  std::unique_lock lock(mutex);
  for (std::int64_t unreported = std::ssize(requests); unreported > 0;) {
    all_ended.wait_for(lock, std::chrono::milliseconds(100), [&] { return left == 0; });
    if (on_progress) on_progress(unreported - left);
    unreported = left;
  }
  try {
    if (error) std::rethrow_exception(error);
  } catch (const DoesNotFit&) {
    throw DoesNotFit(failed_index);
  }
  return results;
}

}  // namespace onmt
