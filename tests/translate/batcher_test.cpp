#include <ATen/Parallel.h>

#include <future>

#include "onmt/base/random.h"
#include "tests/translate/support.h"

namespace onmt::testing {
namespace {

std::shared_ptr<const SearchRules> rules_of(const SearchOptions& options) {
  return std::make_shared<SearchRules>(options, kMarkers, kVocabulary);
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

  void submit_to(Batcher& batcher) { batcher.submit(std::exchange(waiting, {})); }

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

TEST(Batcher, JobsWithTheirOwnRulesEndTogetherAsTheyDoAlone) {
  const Subject subject;
  const std::vector<SearchOptions> kinds{
      {.beam_size = 1},
      {.beam_size = 6, .n_best = 3, .min_length = 9},
      {.beam_size = 2, .min_length = 5, .block_ngram_repeat = 2, .repetition_penalty = 1.3},
      {.beam_size = 3, .n_best = 2, .random_sampling_topp = 0.8},
      {.coverage_penalty = CoveragePenalty::wu, .beta = 0.2}};
  const std::vector<Request> requests = some_requests(40, 30);
  for (const int threads : {1, 2}) {
    Batcher batcher(subject.ensemble, {{BatchType::sents, 9}, threads});
    Jobs jobs;
    for (std::size_t index = 0; index < requests.size(); ++index) {
      jobs.add(requests[index], kinds[index % kinds.size()]);
      if (index % 10 == 9) jobs.submit_to(batcher);
    }
    for (std::size_t index = 0; index < requests.size(); ++index) {
      expect_same(jobs.get(index),
                  subject.search(kinds[index % kinds.size()], {requests[index]})[0]);
    }
  }
}

TEST(Batcher, ALaterJobOvertakesOneThatIsThenCancelled) {
  const Subject subject;
  Batcher batcher(subject.ensemble, {{BatchType::sents, 4}});
  std::stop_source stop;
  Jobs jobs;
  for (const SearchOptions& options : {kEndless, SearchOptions()}) {
    jobs.add({{5, 6}}, options, stop.get_token());
    jobs.submit_to(batcher);
  }
  expect_same(jobs.get(1), subject.search({}, {{{5, 6}}})[0]);
  stop.request_stop();
  EXPECT_THROW(jobs.get(0), Cancelled);
}

TEST(Batcher, AJobIsCancelledWhileItWaitsBehindOthers) {
  const Subject subject;
  Batcher batcher(subject.ensemble, {{BatchType::sents, 1}});
  std::stop_source stop;
  Jobs jobs;
  for (const std::stop_token& token : {std::stop_token(), std::stop_token(), stop.get_token()})
    jobs.add({{5, 6}}, kEndless, token);
  jobs.submit_to(batcher);
  stop.request_stop();
  EXPECT_THROW(jobs.get(2), Cancelled);
}

TEST(Batcher, ClosingCancelsWhatRunsAndWhatWaits) {
  const Subject subject;
  Jobs jobs;
  {
    Batcher batcher(subject.ensemble, {{BatchType::sents, 1}});
    for (int count = 0; count < 3; ++count) jobs.add({{5, 6}}, kEndless);
    jobs.submit_to(batcher);
  }
  for (int index = 0; index < 3; ++index) EXPECT_THROW(jobs.get(index), Cancelled);
}

TEST(Batcher, AJobThatCannotFitOrGivesNaNFailsAlone) {
  constexpr TokenId kDamaged = 9;
  Subject subject;
  const Results expected = subject.search({}, {{{5, 6}}});
  for (const Parameter& parameter : subject.model.parameters().all()) {
    if (parameter.name == "encoder.embedding.weight") parameter.value[kDamaged].fill_(NAN);
  }
  Batcher batcher(subject.ensemble, {{BatchType::sents, 8}, 1, 200'000});
  Jobs jobs;
  jobs.add({{5, kDamaged}}, {});
  jobs.add({TokenIds(2000, 5)}, {});
  jobs.add({{5, 6}}, {});
  jobs.submit_to(batcher);
  EXPECT_THROW(jobs.get(0), std::runtime_error);
  EXPECT_THROW(jobs.get(1), DoesNotFit);
  expect_same(jobs.get(2), expected[0]);
}

// The jobs grow far longer than their sources suggest, so some must give way and start again.
TEST(Decoder, AFullCacheEvictsJobsAndChangesNoResult) {
  const Subject subject;
  const std::vector<Request> requests(6, {{5, 6}, {}, 3});
  SearchOptions options{.beam_size = 2, .max_length = 60, .max_length_ratio = 0};
  SearchRules never_ends(options, kMarkers, kVocabulary);
  never_ends.removed = {kMarkers.end};
  const Results expected = search_with(subject.ensemble, never_ends, {requests[0]}, 1);

  const c10::InferenceMode without_autograd;
  const std::int64_t memory = 400 * subject.ensemble.cache_bytes_per_row();
  Decoder decoder(subject.ensemble, {{BatchType::sents, 8}, 8, memory});
  Jobs jobs;
  for (const Request& request : requests) jobs.add(request, options);
  int evictions = 0;
  for (Job& job : jobs.waiting) job.rules = std::make_shared<SearchRules>(never_ends);
  while (!jobs.waiting.empty() || decoder.size() > 0) {
    while (!jobs.waiting.empty() && decoder.add(jobs.waiting.back())) jobs.waiting.pop_back();
    for (Job& job : decoder.step()) {
      jobs.waiting.push_back(std::move(job));
      ++evictions;
    }
  }
  EXPECT_GT(evictions, 0);
  for (std::size_t index = 0; index < requests.size(); ++index)
    expect_same(jobs.get(index), expected[0]);
}

TEST(Decoder, ALongLimitOnLengthDoesNotShrinkTheBatch) {
  const Subject subject;
  const auto admitted = [&](int max_length) {
    Decoder decoder(subject.ensemble, {{BatchType::sents, 999}, 999, 2'000'000});
    Job job{{TokenIds(10, 5)}, rules_of({.max_length = max_length, .max_length_ratio = 0})};
    for (Job copy = job; decoder.add(copy);) copy = job;
    return decoder.size();
  };
  EXPECT_GT(admitted(30), 10);
  EXPECT_EQ(admitted(4000), admitted(30));
}

TEST(Batcher, SmallStepsTakeOneThreadAndLeaveTheCallersAlone) {
  const Subject subject;
  const int before = at::get_num_threads();
  Batcher batcher(subject.ensemble, {{BatchType::sents, 4}, 3});
  std::promise<int> seen;
  std::future<int> threads = seen.get_future();
  batcher.submit({{{{5, 6}}, rules_of({}), {}, [&](const JobResult&) {
                     seen.set_value(at::get_num_threads());
                   }}});
  EXPECT_EQ(threads.get(), 1);
  EXPECT_EQ(at::get_num_threads(), before);
  batcher.wait_until_idle();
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

}  // namespace
}  // namespace onmt::testing
