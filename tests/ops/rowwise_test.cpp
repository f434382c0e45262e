#include "onmt/ops/sharded_loss.h"
#include "tests/ops/support.h"

namespace onmt::testing {
namespace {

constexpr std::array<std::int64_t, 2> kRowSizes[] = {{1, 5}, {7, 16}, {3, 67}, {401, 131}};

// Calls check(kernels, a source of random matrices, tolerance).
template <class Check>
void for_each_size(const Check& check) {
  for_each_kernel([&](const ops::Kernels& kernels, at::ScalarType type, double tolerance) {
    for (const auto& size : kRowSizes)
      check(kernels, [&] { return at::randn(size).to(type); }, tolerance);
  });
}

TEST(Rowwise, NormsMatchTheFormulaInValueAndGradient) {
  for_each_size([](const ops::Kernels& kernels, const auto& random, double tolerance) {
    for (const bool centres : {true, false}) {
      const Tensor x = random() + 1;
      const Tensor gradient = random();
      const Tensor residual = random();
      const std::int64_t width = x.size(1);
      const ops::Norm norm{random()[0], centres ? random()[0] : Tensor(), 1e-3F, at::ones({width}),
                           centres ? at::ones({width}) : Tensor()};

      const Tensor input = exact(x);
      const Tensor gain = exact(norm.gain);
      const Tensor centred = centres ? input - input.mean(1, true) : input;
      Tensor expected = centred / (centred.square().mean(1, true) + 1e-3).sqrt() * gain;
      if (centres) expected = expected + norm.bias;
      expected.backward(gradient.to(at::kDouble));

      const ops::Normalized result = kernels.normalize(x, norm);
      EXPECT_TRUE(close(result.output, expected, tolerance));
      EXPECT_TRUE(close(kernels.normalize_backward(gradient, result, norm, residual),
                        input.grad() + residual, tolerance));
      EXPECT_TRUE(close(norm.gain_gradient, gain.grad() + 1));
      EXPECT_TRUE(!centres || close(norm.bias_gradient, gradient.to(at::kDouble).sum(0) + 1));
    }
  });
}

// A translation must not depend on its batch, though only a batch repeats its positions.
TEST(Rowwise, ATokensEmbeddingIsTheSameInAnyCompany) {
  for_each_kernel([](const ops::Kernels& kernels, at::ScalarType type, double /*tolerance*/) {
    const Tensor ids = at::randint(11, {60}, at::kLong);
    const Tensor positions = at::arange(60) % 20;
    for (const ops::Sinusoids& layout : {ops::Sinusoids{-0.1, 2}, {-0.1, 0, true}}) {
      const ops::Embedding embedding{at::randn({11, 38}).to(type), 3, {}, layout};
      const Tensor together = kernels.embed(embedding, ids, positions);
      for (std::int64_t token = 0; token < 60; ++token) {
        const auto own = [&](const Tensor& all) { return all.narrow(0, token, 1); };
        EXPECT_TRUE(kernels.embed(embedding, own(ids), own(positions)).equal(own(together)));
      }
    }
  });
}

TEST(Rowwise, KeptSinusoidsFollowTheLengthTheWidthAndTheLayout) {
  for (const auto& [width, layout] :
       {std::pair{38, ops::Sinusoids{-0.1, 2}}, {38, {-0.1, 0, true}}, {6, {-0.1, 0, true}}}) {
    const ops::Embedding embedding{at::randn({11, width}), 3, {}, layout};
    for (const int length : {3, 40, 7, 256, 300}) {
      const Tensor ids = at::randint(11, {length}, at::kLong);
      EXPECT_TRUE(ops::CpuKernels()
                      .embed(embedding, ids, at::arange(length))
                      .equal(ops::Kernels().embed(embedding, ids, at::arange(length))));
    }
  }
}

TEST(Rowwise, DropoutAndReluFollowTheMasksDefinition) {
  for_each_size([](const ops::Kernels& kernels, const auto& random, double tolerance) {
    for (const float rate : {0.0F, 0.3F}) {
      const Tensor x = random();
      const Tensor other = random();
      const ops::Dropout dropout = random_dropout(rate, x.size(0));
      const Tensor mask = plain_mask(dropout, x.size(1));
      EXPECT_TRUE(close(kernels.dropout(x, dropout, other), x * mask + other, tolerance));

      const Tensor output = x.clone();
      kernels.relu_dropout_(output, dropout);
      EXPECT_TRUE(close(output, x.relu() * mask, tolerance));
      const Tensor gradient = other.clone();
      kernels.relu_dropout_backward_(gradient, output, dropout);
      EXPECT_TRUE(close(gradient, other * mask * (x > 0), tolerance));
    }
  });
}

TEST(Rowwise, MasksHaveTheirRateAndAreIndependent) {
  ops::Dropout dropout{0.25F, 1, at::arange(500, at::kInt)};
  const auto draw = [&] { return (plain_mask(dropout, 500) == 0).to(at::kDouble); };
  const auto both_dropped = [](const Tensor& a, const Tensor& b) {
    return (a * b).mean().item<double>();
  };
  const Tensor dropped = draw();
  dropout.dropout_id = 77777;
  EXPECT_NEAR(dropped.mean().item<double>(), 0.25, 0.003);
  for (const Tensor& other : {draw(), dropped.roll(1, 0), dropped.roll(1, 1)}) {
    EXPECT_NEAR(both_dropped(dropped, other), 0.25 * 0.25, 0.002);
  }
}

TEST(Rowwise, RowsAreSummedScatteredAndCopied) {
  for_each_size([](const ops::Kernels& kernels, const auto& random, double /*tolerance*/) {
    const Tensor x = random();
    const Tensor sum = at::ones({x.size(1)});
    kernels.add_rows_(sum, x);
    EXPECT_TRUE(close(sum, x.to(at::kDouble).sum(0) + 1));

    const Tensor ids = at::randint(4, {x.size(0)}, at::kLong);
    const Tensor table = at::ones({4, x.size(1)});
    kernels.scatter_rows_(table, ids, x, 2);
    EXPECT_TRUE(
        close(table, at::one_hot(ids, 4).t().to(at::kDouble).mm(x.to(at::kDouble)) * 2 + 1));

    const Tensor order = at::randperm(x.size(0), at::kLong);
    const Tensor copy = at::empty_like(x);
    kernels.copy_rows_(copy, order, x);
    EXPECT_TRUE(copy.index({order}).equal(x));
  });
}

TEST(Rowwise, BestTokensAreTheTopOfTheLogSoftmax) {
  for_each_size([](const ops::Kernels& kernels, const auto& random, double /*tolerance*/) {
    const Tensor logits = random() * 4;
    const Tensor expected = logits.to(at::kDouble).log_softmax(1);
    for (const std::int64_t k : {std::int64_t{1}, std::int64_t{4}, logits.size(1)}) {
      const ops::BestTokens best = kernels.best_tokens_(logits, k, {});
      EXPECT_TRUE(close(best.log_probs, std::get<0>(expected.topk(k, 1))));
      EXPECT_TRUE(close(expected.gather(1, best.ids), best.log_probs));
    }
  });
}

TEST(Rowwise, RemovedTokensLeaveTheDistributionAndSkippedOnesOnlyTheChoice) {
  for_each_kernel([](const ops::Kernels& kernels, at::ScalarType type, double /*tolerance*/) {
    const Tensor logits = at::tensor({0.F, 1.F, 2.F, 3.F}).repeat({2, 1}).to(type);
    const Tensor skipped = at::tensor({2, -1}).to(at::kLong).view({2, 1});
    const ops::BestTokens best = kernels.best_tokens_(logits, 2, {at::tensor({3L}), skipped});
    EXPECT_TRUE(best.ids.equal(at::tensor({1L, 0L, 2L, 1L}).view({2, 2})));
    EXPECT_TRUE(close(best.log_probs, best.ids - std::log(1 + std::exp(1) + std::exp(2))));
  });
}

TEST(ShardedLoss, MatchesTheFormulaAtAnyShardSize) {
  for_each_kernel([](const ops::Kernels& kernels, at::ScalarType type, double tolerance) {
    const Tensor hidden = at::randn({37, 12}).to(type);
    const Tensor weight = (at::randn({101, 12}) / 3).to(type);
    const Tensor bias = at::randn({101}).to(type);
    const Tensor targets = at::randint(101, {37}, at::kLong);
    const std::array leaves{exact(hidden), exact(weight), exact(bias)};
    const Tensor log_probs = at::linear(leaves[0], leaves[1], leaves[2]).log_softmax(1);
    const Tensor plain = -log_probs.gather(1, targets.unsqueeze(1)).squeeze(1);
    const Tensor smoothed = 0.9 * plain - 0.1 * log_probs.mean(1);
    (smoothed.sum() * 8).backward();

    for (const std::int64_t shard_rows : {0, 1, 10, 37}) {
      const ops::Generator generator{
          {.values = weight, .outputs = 101}, bias, at::zeros({101, 12}), at::zeros({101})};
      const ops::Loss loss =
          sharded_loss(kernels, hidden, targets, generator, {0.1F, 8.0F, shard_rows});
      EXPECT_TRUE(close(loss.by_token,
                        at::stack({smoothed, plain, log_probs.argmax(1) == targets}, 1),
                        tolerance));
      EXPECT_TRUE(close(loss.gradient, leaves[0].grad(), tolerance));
      EXPECT_TRUE(close(generator.weight_gradient, leaves[1].grad(), tolerance));
      EXPECT_TRUE(close(generator.bias_gradient, leaves[2].grad(), tolerance));
      EXPECT_TRUE(
          close(sharded_loss(kernels, hidden, targets, generator, {0.1F, {}, shard_rows}).by_token,
                loss.by_token));
    }
  });
}

TEST(ShardedLoss, ANonFiniteLogitIsNeverHidden) {
  for_each_kernel([](const ops::Kernels& kernels, at::ScalarType type, double /*tolerance*/) {
    for (const double bad : {NAN, INFINITY}) {
      const Tensor logits = at::randn({1, 40}).to(type);
      logits[0][7] = bad;
      const Tensor loss = kernels.cross_entropy_(logits, at::zeros({1}, at::kLong), 0, 1.0F);
      EXPECT_FALSE(loss[0][ops::Loss::kSmoothed].isfinite().item<bool>());
    }
  });
}

}  // namespace
}  // namespace onmt::testing
