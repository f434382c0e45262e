#include <ATen/Parallel.h>

#include <future>

#include "onmt/base/preemption.h"
#include "onmt/base/random.h"
#include "onmt/translate/ensemble/row_pool.h"
#include "onmt/translate/scoring.h"
#include "tests/translate/support.h"

namespace onmt::testing {
namespace {

std::shared_ptr<const SearchRules> rules_of(const SearchOptions& options) {
  return std::make_shared<SearchRules>(options, kSpecialIds, kVocabulary);
}

// Runs until it is cancelled, in effect.
const SearchOptions kEndless{
    .beam_size = 1, .min_length = 50'000, .max_length = 50'000, .max_length_ratio = 0};

// Jobs whose results are waited for by their number.
struct Jobs {
  void add(const Request& request, const SearchOptions& options, std::stop_token stop = {}) {
    const auto promise = std::make_shared<std::promise<JobResult>>();
    results.push_back(promise->get_future());
    waiting.push_back({request, rules_of(options), std::move(stop),
                       [promise](JobResult result) { promise->set_value(std::move(result)); }});
  }

  void submit_to(Scheduler& scheduler) { scheduler.submit(std::exchange(waiting, {})); }

  std::vector<Hypothesis> get(std::size_t index) {
    JobResult result = results[index].get();
    if (result.error) std::rethrow_exception(result.error);
    return std::move(result.hypotheses);
  }

  std::vector<Job> waiting;
  std::vector<std::future<JobResult>> results;
};

void expect_same(const std::vector<Hypothesis>& actual, const std::vector<Hypothesis>& expected) {
  ASSERT_EQ(actual.size(), expected.size());
  for (std::size_t rank = 0; rank < actual.size(); ++rank) {
    EXPECT_EQ(actual[rank].tokens, expected[rank].tokens);
    EXPECT_EQ(actual[rank].score, expected[rank].score);
  }
}

TEST(Scheduler, JobsWithTheirOwnRulesEndTogetherAsTheyDoAlone) {
  const Subject subject;
  const std::vector<SearchOptions> kinds{
      {.beam_size = 1},
      {.beam_size = 6, .n_best = 3, .min_length = 9},
      {.beam_size = 2, .min_length = 5, .block_ngram_repeat = 2, .repetition_penalty = 1.3},
      {.beam_size = 3, .n_best = 2, .random_sampling_topp = 0.8},
      {.coverage_penalty = CoveragePenalty::wu, .beta = 0.2}};
  const std::vector<Request> requests = some_requests(40, 30);
  for (const int threads : {1, 2}) {
    Scheduler scheduler(subject.ensemble, {{BatchType::sents, 9}, threads});
    Jobs jobs;
    for (std::size_t index = 0; index < requests.size(); ++index) {
      jobs.add(requests[index], kinds[index % kinds.size()]);
      if (index % 10 == 9) jobs.submit_to(scheduler);
    }
    for (std::size_t index = 0; index < requests.size(); ++index) {
      expect_same(jobs.get(index),
                  subject.search(kinds[index % kinds.size()], {requests[index]})[0]);
    }
  }
}

TEST(Scheduler, JobsThatAreMadeAFewAtATimeKeepTheirNumbers) {
  const Subject subject;
  const SearchOptions options{.beam_size = 2};
  const std::vector<Request> requests = some_requests(12, 30);
  std::vector<std::size_t> ends{12, 5, 5};  // The second few are none.
  std::size_t made = 0;
  const auto next = [&]() -> std::optional<std::vector<Job>> {
    if (ends.empty()) return std::nullopt;
    std::vector<Job> jobs;
    for (; made < ends.back(); ++made) jobs.push_back({requests[made], rules_of(options)});
    ends.pop_back();
    return jobs;
  };
  std::vector<std::vector<Hypothesis>> results(requests.size());
  Scheduler(subject.ensemble, {{BatchType::sents, 4}})
      .run(next, {}, [&](std::size_t index, JobResult result) {
        results[index] = std::move(result.hypotheses);
      });
  for (std::size_t index = 0; index < requests.size(); ++index)
    expect_same(results[index], subject.search(options, {requests[index]})[0]);
}

TEST(Scheduler, ALaterJobOvertakesOneThatIsThenCancelled) {
  const Subject subject;
  Scheduler scheduler(subject.ensemble, {{BatchType::sents, 4}});
  std::stop_source stop;
  Jobs jobs;
  for (const SearchOptions& options : {kEndless, SearchOptions()}) {
    jobs.add({{5, 6}}, options, stop.get_token());
    jobs.submit_to(scheduler);
  }
  expect_same(jobs.get(1), subject.search({}, {{{5, 6}}})[0]);
  stop.request_stop();
  EXPECT_THROW(jobs.get(0), Cancelled);
}

TEST(Scheduler, AJobIsCancelledWhileItWaitsBehindOthers) {
  const Subject subject;
  Scheduler scheduler(subject.ensemble, {{BatchType::sents, 1}});
  std::stop_source stop;
  Jobs jobs;
  for (const std::stop_token& token : {std::stop_token(), std::stop_token(), stop.get_token()})
    jobs.add({{5, 6}}, kEndless, token);
  jobs.submit_to(scheduler);
  stop.request_stop();
  EXPECT_THROW(jobs.get(2), Cancelled);
}

TEST(Scheduler, ClosingCancelsWhatRunsAndWhatWaits) {
  const Subject subject;
  Jobs jobs;
  {
    Scheduler scheduler(subject.ensemble, {{BatchType::sents, 1}});
    for (int count = 0; count < 3; ++count) jobs.add({{5, 6}}, kEndless);
    jobs.submit_to(scheduler);
  }
  for (int index = 0; index < 3; ++index) EXPECT_THROW(jobs.get(index), Cancelled);
}

TEST(Scheduler, AJobThatCannotFitOrGivesNaNFailsAlone) {
  constexpr TokenId kDamaged = 9;
  Subject subject;
  const Results expected = subject.search({}, {{{5, 6}}});
  for (const Parameter& parameter : subject.model.parameters().all()) {
    if (parameter.name == "encoder.embedding.weight") parameter.value[kDamaged].fill_(NAN);
  }
  Scheduler scheduler(subject.ensemble, {{BatchType::sents, 8}, 1, 200'000});
  Jobs jobs;
  jobs.add({{5, kDamaged}}, {});
  jobs.add({TokenIds(2000, 5)}, {});
  jobs.add({{5, 6}}, {});
  jobs.submit_to(scheduler);
  EXPECT_THROW(jobs.get(0), std::runtime_error);
  EXPECT_THROW(jobs.get(1), DoesNotFit);
  expect_same(jobs.get(2), expected[0]);
}

// The jobs grow far longer than their sources suggest, so some must give way and start again.
TEST(RunningBatch, AFullCacheEvictsJobsAndChangesNoResult) {
  const Subject subject;
  const std::vector<Request> requests(6, {{5, 6}, {}, 3});
  SearchOptions options{.beam_size = 2, .max_length = 60, .max_length_ratio = 0};
  SearchRules never_ends(options, kSpecialIds, kVocabulary);
  never_ends.removed = {kSpecialIds.end};
  const Results expected = search_with(subject.ensemble, never_ends, {requests[0]}, 1);

  const c10::InferenceMode without_autograd;
  const std::int64_t memory = 400 * subject.ensemble.cache_bytes_per_row();
  RunningBatch batch(subject.ensemble, {{BatchType::sents, 8}, 8, memory});
  Jobs jobs;
  for (const Request& request : requests) jobs.add(request, options);
  int evictions = 0;
  for (Job& job : jobs.waiting) job.rules = std::make_shared<SearchRules>(never_ends);
  while (!jobs.waiting.empty() || batch.size() > 0) {
    while (!jobs.waiting.empty() && batch.add(jobs.waiting.back())) jobs.waiting.pop_back();
    for (Job& job : batch.step(Job().lane())) {
      jobs.waiting.push_back(std::move(job));
      ++evictions;
    }
  }
  EXPECT_GT(evictions, 0);
  for (std::size_t index = 0; index < requests.size(); ++index)
    expect_same(jobs.get(index), expected[0]);
}

TEST(RunningBatch, ALongLimitOnLengthDoesNotShrinkTheBatch) {
  const Subject subject;
  const auto admitted = [&](int max_length) {
    RunningBatch batch(subject.ensemble, {{BatchType::sents, 999}, 999, 2'000'000});
    Job job{{TokenIds(10, 5)}, rules_of({.max_length = max_length, .max_length_ratio = 0})};
    for (Job copy = job; batch.add(copy);) copy = job;
    return batch.size();
  };
  EXPECT_GT(admitted(30), 10);
  EXPECT_EQ(admitted(4000), admitted(30));
}

TEST(Scheduler, SmallStepsTakeOneThreadAndLeaveTheCallersAlone) {
  const Subject subject;
  const int before = at::get_num_threads();
  Scheduler scheduler(subject.ensemble, {{BatchType::sents, 4}, 3});
  std::promise<int> seen;
  std::future<int> threads = seen.get_future();
  scheduler.submit({{{{5, 6}}, rules_of({}), {}, [&](const JobResult&) {
                       seen.set_value(at::get_num_threads());
                     }}});
  EXPECT_EQ(threads.get(), 1);
  EXPECT_EQ(at::get_num_threads(), before);
}

TEST(RowPool, GivesTheLowestFreeRunAsAListOfFlagsDoes) {
  RandomStream random(3);
  RowPool pool;
  std::string flags;  // One for each row: '.' is free.
  std::vector<RowRun> held;
  for (int turn = 0; turn < 2000; ++turn) {
    if (turn % 400 == 0) {
      flags.append(30, '.');
      pool.grow_to(std::ssize(flags));
    }
    if (!held.empty() && random.below(2) == 0) {
      const auto run = held.begin() + random.below(std::ssize(held));
      pool.give_back(*run);
      flags.replace(run->first, run->count, run->count, '.');
      held.erase(run);
      continue;
    }
    const std::int64_t count = 1 + random.below(12);
    const RowRun run = pool.take(count).value_or(RowRun{-1});
    ASSERT_EQ(run.first, static_cast<std::int64_t>(flags.find(std::string(count, '.'))));
    if (run.first < 0) continue;
    flags.replace(run.first, count, count, '#');
    held.push_back(run);
  }
}

TEST(Scheduler, ScoresAndAlignmentsAreTheSameToTheBitInAnyCompany) {
  const Subject subject;
  const Batch pairs = random_pairs(30, 25, 4);
  Scheduler alone(subject.ensemble, {{BatchType::sents, 1}});
  Scheduler shared(subject.ensemble, {{BatchType::sents, 9}});
  Jobs endless;
  endless.add({{5, 6}}, kEndless);
  endless.submit_to(shared);
  for (const JobKind kind : {JobKind::score, JobKind::align})
    EXPECT_EQ(run_forced(shared, kind, rules_of({}), pairs),
              run_forced(alone, kind, rules_of({}), pairs));
}

TEST(Scheduler, AForegroundJobOvertakesAFullBatchOfBackgroundOnes) {
  const Subject subject;
  Scheduler scheduler(subject.ensemble, {{BatchType::sents, 2}});
  Jobs jobs;
  for (int count = 0; count < 4; ++count) jobs.add({{5, 6}}, kEndless);
  for (Job& job : jobs.waiting) job.priority = Priority::background;
  jobs.submit_to(scheduler);
  for (const Request& request : some_requests(10)) {
    jobs.add(request, {});
    jobs.submit_to(scheduler);
    expect_same(jobs.get(jobs.results.size() - 1), subject.search({}, {request})[0]);
  }
}

TEST(Scheduler, BackgroundJobsEndBesideForegroundOnesThatNeverDo) {
  const Subject subject;
  Scheduler scheduler(subject.ensemble, {{BatchType::sents, 4}});
  const SearchOptions brief{.max_length = 3};
  Jobs jobs;
  jobs.add({{5, 6}}, kEndless);
  jobs.add({{7, 8}}, brief);
  jobs.waiting.back().priority = Priority::background;
  jobs.submit_to(scheduler);
  expect_same(jobs.get(1), subject.search(brief, {{{7, 8}}})[0]);
  EXPECT_EQ(jobs.results[0].wait_for(std::chrono::seconds(0)), std::future_status::timeout);
}

TEST(RunningBatch, AStepThatIsPreemptedLeavesNoTrace) {
  const Subject subject;
  const std::vector<Request> requests = some_requests(5);
  const SearchOptions options{.min_length = 12};
  const Results expected = subject.search(options, requests);
  const c10::InferenceMode without_autograd;
  RunningBatch batch(subject.ensemble, {{BatchType::sents, 8}, 8, kUnlimited});
  Jobs jobs;
  for (const Request& request : requests) jobs.add(request, options);
  for (Job& job : jobs.waiting) ASSERT_TRUE(batch.add(job));
  std::atomic<bool> flag;
  const Preemptible preemptible(&flag);
  while (batch.size() > 0) {
    flag = true;
    EXPECT_THROW(batch.step(Job().lane()), Preempted);
    batch.step(Job().lane());
  }
  for (std::size_t index = 0; index < requests.size(); ++index)
    expect_same(jobs.get(index), expected[index]);
}

// A background job nearly fills the cache, and then foreground jobs of these lengths come.
std::vector<Priority> evicted_for(const std::vector<int>& lengths) {
  const Subject subject;
  const c10::InferenceMode without_autograd;
  RunningBatch batch(subject.ensemble,
                     {{BatchType::sents, 8}, 8, 297 * subject.ensemble.cache_bytes_per_row()});
  const SearchOptions five_steps{.beam_size = 1, .min_length = 5, .max_length = 5};
  Jobs jobs;
  jobs.add({TokenIds(160, 5)}, five_steps);
  jobs.waiting[0].priority = Priority::background;
  for (const int length : lengths) jobs.add({TokenIds(length, 5)}, five_steps);
  std::vector<Priority> evicted;
  for (Job& job : jobs.waiting) {
    const int lane = job.lane();
    EXPECT_TRUE(batch.add(job));
    for (const Job& each : batch.step(lane)) evicted.push_back(each.priority);
  }
  return evicted;
}

TEST(RunningBatch, TheOldestBackgroundJobGivesWayOnlyToTheOldestForegroundOne) {
  EXPECT_EQ(evicted_for({60}), std::vector{Priority::background});
  EXPECT_EQ(evicted_for({15, 15}), std::vector{Priority::foreground});
}

TEST(RunningBatch, TranslatingTakesTurnsWithEndlessScoring) {
  const Subject subject;
  const c10::InferenceMode without_autograd;
  RunningBatch batch(subject.ensemble, {{BatchType::sents, 8}, 8, kUnlimited});
  Jobs jobs;
  jobs.add({{5, 6}}, {.min_length = 3, .max_length = 3});
  ASSERT_TRUE(batch.add(jobs.waiting[0]));
  for (int turn = 0; turn < 6; ++turn) {
    Job scoring{{{5}, {6}}, rules_of({}), {}, [](const JobResult&) {}, JobKind::score};
    ASSERT_TRUE(batch.add(scoring));
    batch.step(batch.next_lane(Priority::foreground).value());
  }
  EXPECT_EQ(batch.size(Job().lane()), 0);
}

}  // namespace
}  // namespace onmt::testing
