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
           {ops::Matrix{.values = weight, .outputs = n}, kernels.pack(weight, false)}) {
        EXPECT_TRUE(close(kernels.linear(x, form, {}), product, tolerance));
        EXPECT_TRUE(close(kernels.linear(x, form, bias), product + bias, tolerance));
      }
    }
  });
}

TEST(Gemm, Int8IsTheExactProductOfRoundedRows) {
  const auto rounded = [](const Tensor& x, int steps) {
    const Tensor step = x.abs().amax(1, true) / steps;
    return ((x / step).round() * step).to(at::kDouble);
  };
  for_each_fp32_cpu_kernel([&](const ops::Kernels& kernels) {
    for (const auto& [m, k, n] : kSizes) {
      const Tensor x = at::randn({m, k});
      const Tensor weight = at::randn({n, k});
      const Tensor bias = at::randn({n});
      const ops::Matrix packed = kernels.pack(weight, true);
      const int steps = packed.values.abs().max().item<int>();
      EXPECT_TRUE(steps == 127 || steps == 63);
      EXPECT_TRUE(close(kernels.linear(x, packed, bias),
                        rounded(x, 127).mm(rounded(weight, steps).t()) + bias, 1e-4));
    }
  });
}

TEST(Gemm, ARowsResultIsTheSameToTheBitInAnyBatch) {
  for_each_fp32_cpu_kernel([](const ops::Kernels& kernels) {
    const Tensor x = at::randn({200, 600});
    const Tensor weight = at::randn({150, 600});
    for (const ops::Matrix& form : {ops::Matrix{.values = weight, .outputs = 150},
                                    kernels.pack(weight, false), kernels.pack(weight, true)}) {
      const Tensor together = kernels.linear(x, form, {});
      for (const int row : {0, 5, 199}) {
        EXPECT_TRUE(
            kernels.linear(x.narrow(0, row, 1), form, {}).equal(together.narrow(0, row, 1)));
      }
    }
  });
}

}  // namespace
}  // namespace onmt::testing
