#include "onmt/commands/process.h"
#include "tests/cuda/mock/mock.h"
#include "tests/cuda/support.h"
#include "tests/cuda/traffic.h"

namespace onmt::testing {
namespace {

Traffic micro_batch_of_big(const char* kernels) {
  MockRun run(shipped_model({{"gpu_kernels", kernels}}));
  const Traffic traffic = traffic_of([&] { run.micro_batch(585, 28); });
  fmt::print(
      "A micro-batch of Big with gpu_kernels: {} is {} launches and {:.1f} GB outside GEMMs\n",
      kernels, traffic.launches, static_cast<double>(traffic.bytes) / 1e9);
  return traffic;
}

double launches_in_a_step_of_base(const char* kernels, SearchOptions options = {}) {
  MockRun run(shipped_model({{"gpu_kernels", kernels}}, /*base=*/true));
  const auto launches = [&](int steps) {
    options.beam_size = 4;
    options.max_length = steps;
    return traffic_of([&] {
             search_with(Ensemble{run.backend, {&run.learner.model()}},
                         {options, {}, MockRun::kPieces},
                         std::vector<Request>(512, {TokenIds(28, 5)}), 512);
           })
        .launches;
  };
  const double each = static_cast<double>(launches(24) - launches(4)) / 20;
  fmt::print("A beam-4 step of Base with gpu_kernels: {} is {} launches\n", kernels, each);
  return each;
}

TEST(Launches, TheCounterSeesEachOperandOnce) {
  const Tensor x = at::empty({1000, 10}, kMockCard);
  const Traffic traffic =
      traffic_of([&] { at::mm((x + x[0]).to(at::kHalf), x.t().to(at::kHalf)); });
  EXPECT_EQ(traffic.launches, 4);
  EXPECT_EQ(traffic.bytes, (40'000 + 40 + 40'000) + 2 * (40'000 + 20'000));
}

TEST(Process, RoundsTheOperandsOfGemmsOnlyIfTf32IsSet) {
  for (const bool tf32 : {true, false}) {
    take_device(kMockCard, at::kFloat, {.tf32 = tf32});
    EXPECT_EQ(at::globalContext().allowTF32CuBLAS(), tf32);
  }
}

TEST(Launches, APassOfBig) {
  const Traffic ours = micro_batch_of_big("auto");
  EXPECT_LE(ours.launches, 500);
  EXPECT_LE(ours.bytes, 30e9);
  EXPECT_GT(micro_batch_of_big("libtorch").bytes, 50e9);
}

TEST(Launches, ABeamStepOfBase) {
  EXPECT_LE(launches_in_a_step_of_base("auto"), 100);
  EXPECT_LE(launches_in_a_step_of_base("auto", {.min_length = 24, .ban_unk_token = true}), 100);
  EXPECT_GT(launches_in_a_step_of_base("libtorch"), 150);
}

TEST(Launches, AnOddVocabularyIsPaddedAndTakenInShardsOf1024Rows) {
  MockRun run(shipped_model({{"layers", "1"}}), /*vocabulary=*/256'206);
  const auto launches_of = [](const std::string& kernel) {
    std::int64_t count = 0;
    for (const auto& [name, launches] : mock::counts().by_name)
      count += name.find(kernel) == std::string::npos ? 0 : launches;
    return count;
  };
  const std::int64_t before = launches_of("gpu13cross_entropy");
  run.micro_batch(128, 32);
  EXPECT_EQ(launches_of("gpu13cross_entropy") - before, 128 * 32 / 1024);
  EXPECT_EQ(run.learner.model().generator().weight.values.size(0), 256'208);
}

TEST(Launches, APositionBiasAddsFew) {
  for (const char* reach : {"128", "-2"}) {
    MockRun run(shipped_model({{"position_encoding", "false"},
                               {"max_relative_positions", reach},
                               {"relative_positions_buckets", reach[0] == '-' ? "0" : "32"}}));
    EXPECT_LE(traffic_of([&] { run.micro_batch(585, 28); }).launches, 500) << reach;
  }
}

}  // namespace
}  // namespace onmt::testing
