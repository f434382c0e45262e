#include "onmt/ops/cpu/bridge.h"
#include "onmt/ops/cpu/simd/sparse.h"
#include "onmt/ops/quantized.h"
#include "tests/ops/support.h"

namespace onmt::testing {
namespace {

// Around the edges of vectors, tiles, panels and cache blocks.
constexpr std::array<std::int64_t, 3> kSizes[] = {{1, 1, 1},   {1, 70, 3},    {7, 1, 17},
                                                  {5, 33, 1},  {49, 258, 65}, {13, 515, 30},
                                                  {8, 6, 530}, {775, 10, 18}, {151, 515, 70}};

Tensor matrix(std::int64_t rows, std::int64_t columns, at::ScalarType type,
              bool transposed = false) {
  return transposed ? at::randn({columns, rows}).to(type).t() : at::randn({rows, columns}).to(type);
}

void for_each_fp32_cpu_kernel(const std::function<void(const ops::Kernels&)>& check) {
  for_each_kernel([&](const ops::Kernels& kernels, at::ScalarType type, double /*tolerance*/) {
    if (type == at::kFloat && dynamic_cast<const ops::CpuKernels*>(&kernels)) check(kernels);
  });
}

TEST(Gemm, MatchTheFormulaInEveryLayout) {
  for_each_kernel([](const ops::Kernels& kernels, at::ScalarType type, double tolerance) {
    for (const auto& [m, k, n] : kSizes) {
      for (const int layout : {0, 1, 2}) {
        SCOPED_TRACE(fmt::format("{} x {} x {}, layout {}", m, k, n, layout));
        const Tensor a = matrix(m, k, type, layout == 1);
        const Tensor b = matrix(k, n, type, layout == 2);
        const Tensor expected = a.to(at::kDouble).mm(b.to(at::kDouble));
        EXPECT_TRUE(close(kernels.gemm(a, b), expected, tolerance));
        const Tensor sum = at::ones({m, n});
        kernels.add_gemm_(sum, a, b);
        EXPECT_TRUE(close(sum, expected + 1, tolerance));
      }
    }
  });
}

TEST(Gemm, LinearMatchesTheFormulaPackedOrNot) {
  for_each_kernel([](const ops::Kernels& kernels, at::ScalarType type, double tolerance) {
    for (const auto& [m, k, n] : kSizes) {
      const Tensor x = matrix(m, k, type);
      const Tensor weight = matrix(n, k, type);
      const Tensor bias = at::randn({n}).to(type);
      const Tensor product = x.to(at::kDouble).mm(weight.to(at::kDouble).t());
      for (const ops::Matrix& form :
           {ops::Matrix{.values = weight, .outputs = n}, kernels.pack(weight)}) {
        EXPECT_TRUE(close(kernels.linear(x, form, {}), product, tolerance));
        EXPECT_TRUE(close(kernels.linear(x, form, bias), product + bias, tolerance));
      }
    }
  });
}

using enum ops::Matrix::Layout;

ops::Matrix quantized(const Tensor& weight, ops::Matrix::Layout layout, bool is_rotated = false) {
  ops::Matrix matrix = ops::make_quantized(weight.sizes(), layout, at::kCPU, is_rotated);
  ops::store_quantized_(weight.clone(), matrix, 0);
  return matrix;
}

double relative_error(const Tensor& actual, const Tensor& expected) {
  return ((actual - expected).norm() / expected.norm()).item<double>();
}

// x, in whole steps of each row's own size.
Tensor in_steps(const Tensor& x, const Tensor& step) {
  return ((x / step).round() * step).to(at::kDouble);
}

void expect_exact_int8(const ops::Kernels& kernels, const Tensor& x, const Tensor& weight) {
  const Tensor bias = at::randn({weight.size(0)});
  const ops::Matrix packed = quantized(weight, int8_panels);
  const Tensor steps = packed.scales.slice(0, 0, weight.size(0)).unsqueeze(1);
  // No sum of eight weights needs a coarser step than this.
  EXPECT_TRUE((steps <= weight.abs().amax(1, true) * 8.001 / 124).all().item<bool>());
  const Tensor rows = in_steps(x, x.abs().amax(1, true) / 127);
  EXPECT_TRUE(
      close(kernels.linear(x, packed, bias), rows.mm(in_steps(weight, steps).t()) + bias, 1e-4));
}

TEST(Gemm, Int8IsTheExactProductOfRoundedRows) {
  for_each_fp32_cpu_kernel([&](const ops::Kernels& kernels) {
    for (const auto& [m, k, n] : kSizes)
      expect_exact_int8(kernels, at::randn({m, k}), at::randn({n, k}));
  });
}

TEST(Gemm, Int8DoesNotOverflowWhenEveryProductHasOneSign) {
  for_each_fp32_cpu_kernel([&](const ops::Kernels& kernels) {
    const Tensor weight = at::cat({at::ones({1, 64}), at::rand({200, 64}) + 0.5});
    for (const int sign : {1, -1}) expect_exact_int8(kernels, at::ones({7, 64}), weight * sign);
  });
}

TEST(Gemm, BestOutputsAreTheBestOfTheLogitsToTheBit) {
  for_each_fp32_cpu_kernel([](const ops::Kernels& kernels) {
    const Tensor x = at::randn({13, 40});
    const Tensor weight = at::randn({500, 40}).repeat({3, 1});  // Every token ties with two others.
    const Tensor bias = at::randn({500}).repeat({3});
    for (const bool int8 : {false, true}) {
      const ops::Matrix packed = int8 ? quantized(weight, int8_panels) : kernels.pack(weight);
      const Tensor logits = kernels.linear(x, packed, bias);
      const ops::Bans bans{.removed = logits.argmax(1).slice(0, 0, 2)};
      const ops::BestTokens fused = kernels.best_outputs(x, packed, bias, 5, bans);
      const ops::BestTokens plain = kernels.best_tokens_(logits, 5, bans);
      EXPECT_TRUE(fused.ids.equal(plain.ids) && fused.log_probs.equal(plain.log_probs));
      EXPECT_TRUE(
          close(fused.log_probs, std::get<0>(logits.to(at::kDouble).log_softmax(1).topk(5)), 1e-5));
    }
  });
}

TEST(Gemm, ARowsResultIsTheSameToTheBitInAnyBatch) {
  for_each_fp32_cpu_kernel([](const ops::Kernels& kernels) {
    const Tensor x = at::randn({200, 600});
    const Tensor weight = at::randn({150, 600});
    for (const ops::Matrix& form :
         {ops::Matrix{.values = weight, .outputs = 150}, kernels.pack(weight),
          quantized(weight, int8_panels), quantized(weight, int8_panels, true),
          quantized(weight, int4_panels)}) {
      const Tensor together = kernels.linear(x, form, {});
      for (const int row : {0, 5, 199}) {
        EXPECT_TRUE(
            kernels.linear(x.narrow(0, row, 1), form, {}).equal(together.narrow(0, row, 1)));
      }
    }
  });
}

TEST(Gemm, RotationSparesTheOtherInputsFromAFewLargeOnes) {
  for_each_fp32_cpu_kernel([](const ops::Kernels& kernels) {
    const Tensor x = at::randn({9, 200});
    const Tensor weight = at::randn({70, 200});
    x.select(1, 3).fill_(100);
    weight.select(1, 3).zero_();
    const auto error = [&](bool is_rotated) {
      return relative_error(kernels.linear(x, quantized(weight, int8_panels, is_rotated), {}),
                            x.mm(weight.t()));
    };
    EXPECT_LT(error(true), error(false) / 1.5);
  });
}

TEST(Gemm, ATableIsReadBackFromItsPanels) {
  for_each_fp32_cpu_kernel([](const ops::Kernels& /*kernels*/) {
    const Tensor table = at::randn({150, 100});
    const Tensor ids = at::tensor({149, 0, 77, 77}, at::kLong);
    EXPECT_LT(relative_error(ops::look_up(quantized(table, int8_panels, true), ids),
                             table.index_select(0, ids)),
              0.03);
  });
}

// Blocks of 32 normal weights that are rounded to 16 steps of their largest are off by 8.6%.
TEST(Gemm, Int4IsNearerThanPlainRoundingInBlocks) {
  for_each_fp32_cpu_kernel([](const ops::Kernels& kernels) {
    for (const std::int64_t rows : {1, 3, 11}) {
      const Tensor x = at::randn({rows, 448});
      const Tensor weight = at::randn({3001, 448});
      const Tensor bias = at::randn({3001});
      EXPECT_LT(relative_error(kernels.linear(x, quantized(weight, int4_panels), bias) - bias,
                               x.mm(weight.t())),
                0.08);
    }
    // After the rotation, every product of these has one sign and the largest size.
    const Tensor spikes = at::eye(64).slice(0, 0, 1).repeat({1, 64});
    EXPECT_NEAR(kernels.linear(spikes, quantized(spikes, int4_panels), {}).item<float>(), 64, 2);
  });
}

TEST(Gemm, Nf4TakesTheNearestLevelOfEachBlock) {
  const Tensor weight = at::randn({5, 100}).to(at::kBFloat16).to(at::kFloat);
  const Tensor levels = at::tensor(at::ArrayRef(ops::kNf4Levels));
  std::vector<Tensor> blocks = weight.split(64, 1);
  for (Tensor& block : blocks) {
    const Tensor largest = block.abs().amax(1, true);
    block = levels.index({((block / largest).unsqueeze(2) - levels).abs().argmin(2)}) * largest;
  }
  for_each_kernel([&](const ops::Kernels& kernels, at::ScalarType type, double tolerance) {
    EXPECT_TRUE(
        close(kernels.widen(quantized(weight, nf4_rows), type), at::cat(blocks, 1), tolerance));
  });
}

// As after a ReLU, with this share of nonzeros. Its first row is all zeros, and its last has none.
Tensor sparse_matrix(std::int64_t rows, std::int64_t columns, double share) {
  Tensor x = at::rand({rows, columns}) * at::rand({rows, columns}).lt(share);
  x[0].zero_();
  x[-1].uniform_(0.5, 1);
  return x;
}

// Around the edges of strips and of the sparse GEMMs' blocks.
constexpr std::array<std::int64_t, 3> kSparseSizes[] = {
    {20, 64, 1}, {33, 515, 70}, {64, 200, 530}, {800, 130, 129}};

TEST(SparseGemm, MatchesTheFormulaOnEitherSideInEveryLayout) {
  for_each_fp32_cpu_kernel([](const ops::Kernels& kernels) {
    for (const auto& [m, k, n] : kSparseSizes) {
      for (const int layout : {0, 1, 2}) {
        SCOPED_TRACE(fmt::format("{} x {} x {}, layout {}", m, k, n, layout));
        const Tensor a = matrix(m, k, at::kFloat, layout == 1).copy_(sparse_matrix(m, k, 0.1));
        const Tensor b = matrix(k, n, at::kFloat, layout == 2);
        ASSERT_TRUE(ops::simd::is_sparse(ops::cpu::block(a)));
        const Tensor expected = a.to(at::kDouble).mm(b.to(at::kDouble));
        EXPECT_TRUE(close(kernels.gemm(a, b), expected, 2e-5));
        const Tensor start = at::randn({n, m});
        const Tensor sum = start.clone();
        kernels.add_gemm_(sum, b.t(), a.t());
        EXPECT_TRUE(close(sum, expected.t() + start, 2e-5));
      }
    }
  });
}

// Which GEMM runs depends on the batch, so no result may.
TEST(SparseGemm, GivesTheDenseResultToTheBit) {
  for_each_fp32_cpu_kernel([](const ops::Kernels& kernels) {
    for (const auto& [m, k, n] : kSparseSizes) {
      const Tensor x = sparse_matrix(m, k, 0.03);
      // Three in four of its rows are dense, in every thread's share.
      const Tensor mixed = at::cat({x, at::randn({m, 3 * k})}, 1).view({-1, k});
      ASSERT_FALSE(ops::simd::is_sparse(ops::cpu::block(mixed)));
      const Tensor weight = at::randn({n, k});
      const Tensor bias = at::randn({n});
      for (const ops::Matrix& form : {ops::Matrix{.values = weight, .outputs = n},
                                      kernels.pack(weight), quantized(weight, int8_panels)}) {
        const Tensor dense = kernels.linear(mixed, form, bias).slice(0, 0, 4 * m, 4);
        EXPECT_TRUE(kernels.linear(x, form, bias).equal(dense));
      }
    }
  });
}

TEST(SparseGemm, Int8IsExactWithLargeOrNegativeInputs) {
  for_each_fp32_cpu_kernel([](const ops::Kernels& kernels) {
    const Tensor x = sparse_matrix(40, 300, 0.03).ceil_().slice(0, 1);
    expect_exact_int8(kernels, x, at::ones({70, 300}));
    x[37][299] = -1;
    expect_exact_int8(kernels, x, at::randn({70, 300}));
  });
}

TEST(SparseGemm, KeepsANanAmongTheZeros) {
  for_each_fp32_cpu_kernel([](const ops::Kernels& kernels) {
    const Tensor x = at::zeros({30, 100});
    x[7][50] = NAN;
    EXPECT_EQ(kernels.gemm(x, at::randn({100, 20})).isnan().sum().item<int>(), 20);
  });
}

}  // namespace
}  // namespace onmt::testing
