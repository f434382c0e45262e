#include "tests/kernels/cases.h"

namespace onmt::testing {
namespace {

// Around the edges of a warp and a block. The last is not whole chunks, and is not ours to take.
constexpr std::array<std::int64_t, 2> kShapes[] = {{1, 8},   {7, 16},   {3, 72},
                                                   {5, 264}, {2, 1032}, {3, 67}};

TEST(GpuKernels, Norms) {
  for (const bool centres : {true, false}) {
    for (const auto& [rows, width] : std::span(kShapes).subspan(1)) {
      expect_match_in_every_type(norm_case(rows, width, centres, 0.3F));
    }
    expect_match_in_every_type(norm_case(2, 4096, centres, 0.1F));
    expect_match_in_every_type(norm_case(2, 4104, centres, 0.1F));  // Too wide to be fused.
  }
  // More rows than blocks.
  EXPECT_TRUE(matches_portable(norm_case(260, 4096, true, 0), at::kBFloat16));
}

TEST(GpuKernels, DropoutDrawsTheCpusMasks) {
  for (const auto& size : kShapes) {
    expect_match_in_every_type([&](const ops::Kernels& kernels, const Inputs& in) {
      const ops::Dropout dropout = Inputs::dropout(0.3F, size[0]);
      return Results{kernels.dropout(in.strided(size[0], size[1]), dropout, in.random(size)),
                     kernels.dropout(at::ones_like(in.random(size)), dropout, {}).eq(0)};
    });
  }
}

TEST(GpuKernels, Activations) {
  using enum ops::Activation;
  for (const ops::Activation activation :
       {relu, gelu, silu, gated_silu, gated_gelu, gated_gelu_tanh}) {
    for (const auto& size : kShapes) {
      expect_match_in_every_type([&](const ops::Kernels& kernels, const Inputs& in) {
        const Tensor x = in.random({size[0], size[1] * (is_gated(activation) ? 2 : 1)}, 2);
        const ops::Dropout dropout = Inputs::dropout(size[0] == 3 ? 0 : 0.3F, size[0]);
        return Results{kernels.activate(x, activation, dropout),
                       kernels.activate_backward(in.random(size), x, activation, dropout)};
      });
    }
  }
}

TEST(GpuKernels, Embeddings) {
  for (const std::int64_t width : {8, 22, 264}) {
    expect_match_in_every_type([&](const ops::Kernels& kernels, const Inputs& in) {
      const Tensor table = in.random({11, width});
      const Tensor ids = Inputs::below(11, {9});
      const Tensor positions = Inputs::below(40, {9});
      Results results;
      for (const ops::Embedding& embedding : {ops::Embedding{table},
                                              {table, 2, in.random({20, width})},
                                              {table, 3, {}, ops::Sinusoids{-0.1, 2}},
                                              {table, 3, {}, ops::Sinusoids{-0.1, 0, true}}}) {
        results.push_back(kernels.embed(embedding, ids, positions));
      }
      return results;
    });
  }
}

TEST(GpuKernels, CrossEntropy) {
  for (const std::int64_t vocabulary : {3, 256, 1001, 9003}) {
    expect_match_in_every_type([&](const ops::Kernels& kernels, const Inputs& in) {
      const Tensor logits = in.strided(4, vocabulary, 3);
      const Tensor targets = Inputs::below(vocabulary, {4});
      targets[0].copy_(logits[0].argmax());
      const Tensor alone = kernels.cross_entropy_(logits, targets, 0.1F, std::nullopt);
      const Tensor statistics = kernels.cross_entropy_(logits, targets, 0.1F, 64.0F);
      return Results{alone, statistics, statistics.select(1, 2), logits, logits.clamp(-0.1, 0.1)};
    });
  }
}

TEST(GpuKernels, ThePaddingOfLogitsCountsForNothingAndGetsNoGradient) {
  const Inputs in(at::kBFloat16);
  const Tensor padded = in.random({2, 304});
  const Tensor logits = padded.narrow(1, 0, 301);
  const Tensor padding = padded.slice(1, 301).fill_(1000);
  EXPECT_LT(own_kernels().best_tokens_(logits, 4, {}).ids.max().item<int>(), 301);
  const Tensor targets = Inputs::below(301, {2});
  const Tensor expected = ops::Kernels().cross_entropy_(logits, targets, 0.1F, std::nullopt);
  EXPECT_TRUE(close(own_kernels().cross_entropy_(logits, targets, 0.1F, 1.0F), expected, 1e-4));
  EXPECT_EQ(padding.count_nonzero().item<int>(), 0);
  padding.fill_(1000);
  own_kernels().consistency_loss_(logits, targets.narrow(0, 0, 1), 0.1F, {0.3F, 2, 1}, 1);
  EXPECT_EQ(padding.count_nonzero().item<int>(), 0);
}

TEST(GpuKernels, ConsistencyLoss) {
  for (const std::int64_t vocabulary : {3, 1001, 9003}) {
    expect_match_in_every_type([&](const ops::Kernels& kernels, const Inputs& in) {
      const Tensor logits = in.strided(6, vocabulary, 3);
      const Tensor targets = Inputs::below(vocabulary, {3});
      targets[0].copy_(logits[0].argmax());
      const Tensor statistics = kernels.consistency_loss_(logits, targets, 0.1F, {0.3F, 2, 1}, 64);
      return Results{statistics, statistics.select(1, 1), statistics.select(1, 2), logits};
    });
  }
}

TEST(GpuKernels, ANonFiniteLogitIsNeverHidden) {
  for (const at::ScalarType dtype : {at::kFloat, at::kHalf, at::kBFloat16}) {
    for (const double bad : {NAN, INFINITY}) {
      const Tensor logits = Inputs(dtype).strided(1, 300);
      logits[0][277].fill_(bad);
      EXPECT_TRUE(own_kernels().best_tokens_(logits, 2, {}).log_probs.isnan().all().item<bool>());
      const Tensor loss = own_kernels().cross_entropy_(logits, Inputs::below(1, {1}), 0, 1.0F);
      EXPECT_FALSE(loss[0][0].isfinite().item<bool>());
      EXPECT_TRUE(logits.isnan().all().item<bool>());
    }
  }
}

TEST(GpuKernels, BestTokens) {
  for (const auto& [vocabulary, k] : {std::pair{9, 4}, {300, 1}, {1001, 64}, {9003, 5}}) {
    expect_match_in_every_type(best_tokens_case(vocabulary, k));
  }
}

TEST(GpuKernels, EqualLogitsGoInTheOrderOfTheirIds) {
  const Tensor logits = at::zeros_like(Inputs(at::kBFloat16).random({1, 5000}));
  logits[0][4200].fill_(1);
  EXPECT_TRUE(own_kernels()
                  .best_tokens_(logits, 4, {})
                  .ids.cpu()[0]
                  .equal(at::tensor({4200L, 0L, 1L, 2L})));
}

TEST(GpuKernels, Adam) {
  for (const std::int64_t size : {1, 8, 1024, 2056}) {
    expect_match_in_every_type([&](const ops::Kernels& kernels, const Inputs& in) {
      const auto flat = [&] { return Inputs::fp32({size}); };
      const bool is_16_bit = in.dtype() != at::kFloat;
      const ops::AdamStep step{flat(),
                               flat(),
                               flat(),
                               flat().abs() + 0.1,
                               is_16_bit ? in.random({size}) : Tensor(),
                               size > 1 ? flat() : Tensor(),
                               0.2,
                               4,
                               3,
                               0.3,
                               0.9,
                               0.8,
                               1e-2,
                               0.1};
      kernels.adam(step);
      EXPECT_TRUE(!is_16_bit || step.working.equal(step.weights.to(in.dtype())));
      return Results{step.weights, step.gradient, step.mean, step.square,
                     size > 1 ? step.average : step.weights};
    });
  }
}

}  // namespace
}  // namespace onmt::testing
