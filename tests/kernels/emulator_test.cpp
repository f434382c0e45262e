#include <c10/util/ScopeExit.h>

#include "tests/emulator/thread_block.h"
#include "tests/kernels/cases.h"
#include "tests/support/files.h"

namespace onmt::testing {
namespace {

std::size_t barriers_in_the_source() {
  std::size_t count = 0;
  for (const auto& file :
       std::filesystem::directory_iterator(source_path("onmt/ops/cuda/kernels"))) {
    count += std::ranges::count_if(file_lines(file.path()), [](const std::string& line) {
      return line.find("__sync") != std::string::npos;
    });
  }
  return count;
}

Results adafactor_columns(const ops::Kernels& kernels, const Inputs& in) {
  const ops::FactoredMoments moments{{}, Inputs::fp32({21}).abs(), Inputs::fp32({70}).abs()};
  kernels.adafactor_direction_(Inputs::fp32({21, 70}), in.random({21, 70}), moments,
                               {0.5F, 0.2F, 0.3F, 1, 1.2F, 1e-3F});
  return {moments.columns};
}

TEST(Emulator, CatchesTheRemovalOfEachBarrier) {
  if (Inputs::device().is_cuda()) GTEST_SKIP() << "the kernels run on a GPU";
  const std::vector<Case> cases{norm_case(2, 600, /*centres=*/true, 0), best_tokens_case(600, 2),
                                attention_case({.heads = {2, 2, 8}}, {40}, {40}),
                                adafactor_columns};
  const auto all_match = [&] {
    return std::ranges::all_of(cases, [](const Case& run) {
      return static_cast<bool>(matches_portable(run, at::kFloat));
    });
  };
  emulator::Barriers barriers;
  emulator::watch_barriers(&barriers);
  const auto stop = c10::make_scope_exit([] { emulator::watch_barriers(nullptr); });
  ASSERT_TRUE(all_match());
  EXPECT_EQ(barriers.met.size(), barriers_in_the_source());
  for (const std::string& barrier : barriers.met) {
    barriers.removed = barrier;
    EXPECT_FALSE(all_match()) << barrier;
  }
}

TEST(Emulator, CatchesABarrierThatSomeThreadsSkip) {
  const auto half_wait = [] {
    if (emulator::thread_index() < 32) emulator::sync_block();
  };
  EXPECT_DEATH(emulator::run_block(64, /*backwards=*/false, half_wait), "others never reach");
}

}  // namespace
}  // namespace onmt::testing
