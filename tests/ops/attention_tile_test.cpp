#include "onmt/ops/portable/attention_tile.h"

#include "onmt/base/random.h"
#include "onmt/device/transfer.h"
#include "tests/support/models.h"

namespace onmt::testing {
namespace {

// The most query rows, key rows and scores of any tile.
std::array<std::int64_t, 3> largest_tile(ops::Attention attention, const MicroBatchShape& shape,
                                         at::Device device) {
  Sided<ops::Segments> segments;
  for (const Side side : kSides) {
    ops::Segments& own = segments[side];
    own.longest = shape.lengths[side];
    while (own.count() < shape.pairs) own.offsets.push_back(own.offsets.back() + own.longest);
    own.device_offsets = upload(own.offsets, device);
  }
  attention.keys = &segments.src;
  attention.queries = attention.window > 0 ? attention.keys : &segments.tgt;
  std::array<std::int64_t, 3> most{};
  ops::portable::for_each_tile(attention, [&](const ops::portable::Tile& tile) {
    most = {std::max(most[0], tile.query_rows.numel()), std::max(most[1], tile.key_rows.numel()),
            std::max(most[2], tile.distances.numel())};
  });
  return most;
}

TEST(AttentionTiles, TheRehearsedOneBoundsThoseOfEverySmallerPass) {
  const c10::InferenceMode without_autograd;
  const at::Device meta = ops::make_backend(at::kCPU, at::kFloat).rehearsal().device;
  RandomStream random(1);
  const auto up_to = [&](std::int64_t most) { return 1 + random.below(most); };
  for (int trial = 0; trial < 300; ++trial) {
    const std::int64_t heads = 16 << random.below(5);
    const ops::Attention attention{.heads = {heads, heads, up_to(96)},
                                   .window = trial % 4 == 0 ? up_to(50) : 0};
    const MicroBatchShape large{up_to(12), {up_to(400), up_to(400)}};
    const auto shrunk = [&](std::int64_t size) { return size + 1 - up_to(up_to(size)); };
    const MicroBatchShape small{shrunk(large.pairs),
                                {shrunk(large.lengths.src), shrunk(large.lengths.tgt)}};
    EXPECT_THAT(largest_tile(attention, small, at::kCPU),
                ::testing::Pointwise(::testing::Le(), largest_tile(attention, large, meta)))
        << trial;
  }
}

}  // namespace
}  // namespace onmt::testing
