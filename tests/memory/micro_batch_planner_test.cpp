#include "onmt/memory/micro_batch_planner.h"
#include "onmt/base/random.h"
#include "tests/support/models.h"

namespace onmt::testing {
namespace {

std::int64_t toy_cost(const MicroBatchShape& shape, bool recompute) {
  const Lengths tokens = shape.tokens.value_or(
      Lengths{shape.pairs * shape.lengths.src, shape.pairs * shape.lengths.tgt});
  return (2 * tokens.src + 3 * (tokens.tgt + shape.pairs)) / (recompute ? 10 : 1);
}

TEST(MicroBatchPlanner, PassesCoverTheBatchInOrderAndFitTheBudget) {
  RandomStream random(1);
  for (int trial = 0; trial < 200; ++trial) {
    const int longest = static_cast<int>(1 + random.below(200));
    const std::int64_t budget = 2 * longest + random.below(3000);
    MicroBatchPlanner planner(
        toy_cost, Workload::of({BatchType::tokens, 600}, {longest, longest}, 0), budget);
    const Batch batch = random_pairs(40, longest, trial);
    const Pair* next = batch.data();
    for (const MicroBatch& micro_batch : planner.cut(batch, trial % 3)) {
      ASSERT_EQ(micro_batch.pairs.data(), next);
      next += micro_batch.pairs.size();
      std::int64_t bytes = 0;
      for (const Pair& pair : micro_batch.pairs)
        bytes += toy_cost({1, {std::ssize(pair.src), std::ssize(pair.tgt)}}, micro_batch.recompute);
      EXPECT_LE(bytes, budget);
      EXPECT_TRUE(!micro_batch.recompute || micro_batch.pairs.size() == 1);
    }
    EXPECT_EQ(next, batch.data() + batch.size());
  }
}

TEST(MicroBatchPlanner, ThePeakIsAtOrJustAboveTheWorstOfAllShapes) {
  RandomStream random(2);
  for (int trial = 0; trial < 200; ++trial) {
    const Lengths longest{1 + random.below(300), 1 + random.below(300)};
    const Workload workload =
        Workload::of({BatchType::tokens, 500 + random.below(5000)}, longest, 0);
    std::int64_t worst = 0;
    for (std::int64_t length = 3; length <= 302; ++length) {
      const Lengths lengths{std::min(length, longest.src), std::min(length - 2, longest.tgt)};
      worst = std::max(worst, toy_cost({workload.most_pairs(lengths), lengths}, false));
    }
    const std::int64_t peak = MicroBatchPlanner(toy_cost, workload, kUnlimited).peak();
    EXPECT_GE(peak, worst) << trial;
    EXPECT_LE(peak, worst * 1.04) << trial;
  }
}

TEST(Workload, ACoverIsAsLargeAsEveryPassInItsRange) {
  RandomStream random(3);
  for (int trial = 0; trial < 300; ++trial) {
    const Lengths longest{1 + random.below(300), 1 + random.below(300)};
    const Workload workload = Workload::of({BatchType::tokens, 50 + random.below(900)}, longest, 0);
    const std::int64_t high = 3 + random.below(padded_length(longest) - 2);
    const std::int64_t low = 3 + random.below(high - 2);
    const Batch cover = workload.cover(low, high).example();
    Lengths rows{};
    for (const Pair& pair : cover)
      rows = {rows.src + std::ssize(pair.src), rows.tgt + std::ssize(pair.tgt) + 1};
    for (std::int64_t length = low; length <= high; ++length) {
      const Lengths lengths = workload.lengths_at(length);
      const std::int64_t pairs = workload.most_pairs(lengths);
      ASSERT_LE(pairs, std::ssize(cover));
      ASSERT_LE(lengths.src, std::ssize(cover.front().src));
      ASSERT_LE(lengths.tgt, std::ssize(cover.front().tgt));
      ASSERT_LE(pairs * lengths.src, rows.src);
      ASSERT_LE(pairs * (lengths.tgt + 1), rows.tgt);
    }
  }
}

// Pairs of up to 256 tokens, whose target is from 0.7 to 1.3 times as long as their source.
std::vector<Batch> batches_of_like_pairs(const Workload& workload, int count) {
  RandomStream random(4);
  std::vector<Batch> batches;
  while (std::ssize(batches) < count) {
    const std::int64_t source = 2 + random.below(195);
    const Lengths lengths{source,
                          static_cast<std::int64_t>(source * (0.7 + 0.6 * random.uniform()))};
    batches.push_back(MicroBatchShape{workload.most_pairs(lengths), lengths}.example());
  }
  return batches;
}

TEST(MicroBatchPlanner, SplittingSeldomRehearsesAndForgetsNothingThatMatters) {
  const Workload workload = Workload::of({BatchType::tokens, 8192}, {256, 254}, 0);
  int rehearsals = 0;
  const auto cost = [&](const MicroBatchShape& shape, bool recompute) {
    ++rehearsals;
    return 3000 + toy_cost(shape, recompute);
  };
  MicroBatchPlanner planner(cost, workload, 15000);
  const std::vector<Batch> batches = batches_of_like_pairs(workload, 2000);
  for (const Batch& batch : batches) planner.cut(batch);
  EXPECT_LT(rehearsals, 400);

  // A resumed run must cut its batches as the first run did.
  for (const Batch& batch : std::span(batches).last(20)) {
    EXPECT_EQ(MicroBatchPlanner(cost, workload, 15000).cut(batch).front().pairs.size(),
              planner.cut(batch).front().pairs.size());
  }
}

}  // namespace
}  // namespace onmt::testing
