#include "onmt/memory/pass_planner.h"
#include "onmt/base/random.h"
#include "tests/support/models.h"

namespace onmt::testing {
namespace {

std::int64_t toy_cost(const PassShape& shape, bool recompute) {
  return shape.pairs * (2 * shape.lengths.src + 3 * shape.lengths.tgt) / (recompute ? 10 : 1);
}

TEST(PassPlanner, PassesCoverTheBatchInOrderAndFitTheBudget) {
  RandomStream random(1);
  for (int trial = 0; trial < 200; ++trial) {
    const int longest = static_cast<int>(1 + random.below(200));
    const std::int64_t budget = longest + random.below(3000);
    PassPlanner planner(toy_cost, Workload::of({BatchType::tokens, 600}, {longest, longest}, 0),
                        budget);
    const Batch batch = random_pairs(40, longest, trial);
    const Pair* next = batch.data();
    for (const Pass& pass : planner.cut(batch, trial % 3)) {
      ASSERT_EQ(pass.pairs.data(), next);
      next += pass.pairs.size();
      std::int64_t bytes = 0;
      for (const Pair& pair : pass.pairs)
        bytes += toy_cost({1, {std::ssize(pair.src), std::ssize(pair.tgt)}}, pass.recompute);
      EXPECT_LE(bytes, budget);
      EXPECT_TRUE(!pass.recompute || pass.pairs.size() == 1);
    }
    EXPECT_EQ(next, batch.data() + batch.size());
  }
}

TEST(PassPlanner, ThePeakIsWithinTwoPercentOfTheWorstOfAllShapes) {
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
    EXPECT_GE(PassPlanner(toy_cost, workload, kUnlimited).peak() * 1.02, worst) << trial;
  }
}

}  // namespace
}  // namespace onmt::testing
