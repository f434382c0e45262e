#include "tests/kernels/cases.h"

namespace onmt::testing {
namespace {

// Around the edges of a tile.
const std::vector<int> kAroundTiles{1, 31, 32, 33, 70};

void expect_self_attention(const ops::Attention& shape, Bias bias = Bias::none) {
  expect_match_in_every_type(attention_case(shape, kAroundTiles, kAroundTiles, bias));
}

TEST(GpuKernels, AttentionAtEveryHeadWidth) {
  for (const std::int64_t width : {8, 32, 40, 64, 128}) {
    expect_match_in_every_type(attention_case({.heads = {2, 2, width}}, {35, 3}, {6, 37}));
  }
}

TEST(GpuKernels, CausalAttention) { expect_self_attention({.heads = {2, 2, 8}, .causal = true}); }

TEST(GpuKernels, WindowedAttentionWithSharedHeads) {
  expect_self_attention({.heads = {4, 2, 8}, .window = 2});
  expect_self_attention({.heads = {2, 1, 8}, .causal = true, .window = 34});
}

TEST(GpuKernels, AttentionWithAPositionBias) {
  expect_self_attention({.heads = {3, 3, 8}}, Bias::t5);
  expect_self_attention({.heads = {2, 1, 8}, .causal = true}, Bias::alibi);
}

TEST(GpuKernels, AttentionOverTheLongestSentences) {
  EXPECT_TRUE(
      matches_portable(attention_case({.heads = {1, 1, 16}}, {256, 2}, {3, 256}), at::kBFloat16));
  EXPECT_TRUE(matches_portable(
      attention_case({.heads = {1, 1, 8}, .window = 40}, {300}, {300}, Bias::t5), at::kFloat));
}

TEST(GpuKernels, CachedAttention) {
  for (const ops::Heads heads : {ops::Heads{4, 2, 8}, {2, 2, 64}, {3, 1, 88}, {1, 1, 256}}) {
    for (const auto& way :
         {std::pair{1, Bias::t5}, {1, Bias::alibi}, {4, Bias::none}, {6, Bias::none}}) {
      expect_match_in_every_type([&](const ops::Kernels& kernels, const Inputs& in) {
        const int group = way.first;
        const auto shared = [&](const Tensor& x) { return x.repeat_interleave(group, 0); };
        const std::int64_t key_width = heads.key_value * heads.width;
        const ops::CachedAttention step{
            .heads = heads,
            .rows = shared(Inputs::below(50, {3, 41}, at::kInt)),
            .lengths = shared(at::tensor({1, 41, 8}).to(Inputs::device())),
            .group = group,
            .relative = relative_terms(way.second, heads.query, in),
            .first_head_weights = Inputs::fp32({3 * group, 41})};
        const ops::QueryKeyValue inputs{in.random({3 * group, heads.query * heads.width}),
                                        in.random({50, key_width}), in.strided(50, key_width)};
        return Results{kernels.attend_cached(inputs, step), step.first_head_weights};
      });
    }
  }
}

}  // namespace
}  // namespace onmt::testing
