#include "onmt/base/random.h"
#include "onmt/device/arena.h"
#include "onmt/device/device.h"
#include "tests/support/models.h"
#include "tests/support/refusal.h"

namespace onmt::testing {
namespace {

TEST(Arena, BlocksNeverOverlapAndFreedRangesMerge) {
  Arena arena;
  void* const start = arena.allocate(64);
  arena.release(start, 64);
  RandomStream random(1);
  std::map<char*, std::int64_t> blocks;
  for (int turn = 0; turn < 3000; ++turn) {
    if (!blocks.empty() && random.uniform() < 0.48) {
      const auto block = std::next(blocks.begin(), random.below(std::ssize(blocks)));
      arena.release(block->first, block->second);
      blocks.erase(block);
      continue;
    }
    const std::int64_t bytes = 64 * (1 + random.below(50000));
    const auto [block, is_new] = blocks.emplace(static_cast<char*>(arena.allocate(bytes)), bytes);
    ASSERT_TRUE(is_new);
    ASSERT_TRUE(block == blocks.begin() ||
                std::prev(block)->first + std::prev(block)->second <= block->first);
    ASSERT_TRUE(std::next(block) == blocks.end() ||
                block->first + bytes <= std::next(block)->first);
  }
  for (const auto& [block, bytes] : blocks) arena.release(block, bytes);
  EXPECT_EQ(arena.allocate(1 << 30), start);
}

TEST(Arena, TrimmingGivesUpTheCacheAndSparesWhatIsInUse) {
  Arena arena;
  void* cached = arena.allocate(10 * Arena::kGranule + 64);
  auto* used = static_cast<char*>(arena.allocate(64));
  *used = 7;
  arena.release(cached, 10 * Arena::kGranule + 64);
  EXPECT_EQ(arena.resident(), 11 * Arena::kGranule);
  arena.trim(4 * Arena::kGranule);
  EXPECT_EQ(arena.resident(), 4 * Arena::kGranule);
  arena.trim(0);
  EXPECT_EQ(arena.resident(), Arena::kGranule);
  EXPECT_EQ(*used, 7);
}

TEST(MemoryMeter, CountsAndCapsTensorsOnTheHostAndOnMeta) {
  for (const at::Device device : {at::kCPU, at::kMeta}) {
    MemoryMeter& meter = memory_meter(device);
    const std::int64_t before = meter.live();
    meter.reset_peak();
    {
      const ScopedLimit limit(meter, before + 4'000'000);
      const Tensor held = at::empty({800'000}, device);
      EXPECT_EQ(meter.live() - before, 3'200'000);
      EXPECT_THROW(at::empty_like(held), c10::OutOfMemoryError);
    }
    EXPECT_EQ(meter.live(), before);
    EXPECT_EQ(meter.peak() - before, 3'200'000);
  }
}

TEST(Device, TheOptionOverridesTheRanksAndAnAbsentGpuIsRefused) {
  EXPECT_EQ(DeviceOptions().wanted(1), at::Device(at::kCUDA, 1));
  EXPECT_EQ(DeviceOptions{"cpu"}.wanted(1), at::kCPU);
  EXPECT_EQ(DeviceOptions{"cuda:2"}.wanted({}), at::Device(at::kCUDA, 2));
  EXPECT_THAT([] { DeviceOptions{"gpu"}.wanted({}); }, IsRefused("'gpu'", "cuda:N"));
  EXPECT_THAT([] { check_device({at::kCUDA, 99}, at::kFloat, {}); },
              IsRefused("GPU 99", "-device cpu"));
}

}  // namespace
}  // namespace onmt::testing
