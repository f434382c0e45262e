#pragma once

#include "onmt/ops/cuda/cuda_kernels.h"
#include "tests/emulator/emulated_launcher.h"
#include "tests/support/models.h"
#include "tests/support/stand_in.h"

// Our GPU kernels against the portable operators: on the emulator, or on a GPU if ONMT_TEST_DEVICE
// is cuda. The emulator reads plain host tensors, whose ends AddressSanitizer guards.
namespace onmt::testing {

using Results = std::vector<Tensor>;

// Makes a case's inputs on the device, the same ones each time.
class Inputs {
 public:
  explicit Inputs(at::ScalarType dtype) : dtype_(dtype) { at::manual_seed(1); }

  static at::Device device() { return gpu_or_stand_in().is_cuda() ? gpu_or_stand_in() : at::kCPU; }

  Tensor random(at::IntArrayRef sizes, double deviation = 1) const {
    return (at::randn(sizes) * deviation).to(device(), dtype_);
  }
  static Tensor fp32(at::IntArrayRef sizes) { return at::randn(sizes).to(device()); }
  static Tensor below(std::int64_t bound, at::IntArrayRef sizes, at::ScalarType type = at::kLong) {
    return at::randint(bound, sizes, type).to(device());
  }

  // Some columns of a wider matrix. Like a padded vocabulary's, they may end inside a chunk.
  Tensor strided(std::int64_t rows, std::int64_t columns, double deviation = 1) const {
    return random({rows, 8 + (columns + 7) / 8 * 8}, deviation).narrow(1, 8, columns);
  }

  static ops::Dropout dropout(float rate, std::int64_t rows) {
    return {rate, 12345, below(INT32_MAX, {rows}, at::kInt)};
  }

  at::ScalarType dtype() const { return dtype_; }

 private:
  at::ScalarType dtype_;
};

using Case = std::function<Results(const ops::Kernels&, const Inputs&)>;

// Ours alone: whatever they do not take falls to the portable version.
inline ops::CudaKernels own_kernels() {
  Fusions ours;
  for (int index = 0; index < kFusionCount; ++index) {
    ours.set(Fusion(index), is_ours(Fusion(index)));
  }
  return {ours, Inputs::device().is_cuda() ? ops::cuda_launcher(Inputs::device())
                                           : std::make_shared<EmulatedLauncher>()};
}

inline ::testing::AssertionResult matches_portable(const Case& run, at::ScalarType dtype) {
  const c10::InferenceMode without_autograd;
  const double tolerance = dtype == at::kFloat ? 2e-5 : dtype == at::kHalf ? 3e-3 : 2e-2;
  const Results actual = run(own_kernels(), Inputs(dtype));
  const Results expected = run(ops::Kernels(), Inputs(dtype));
  for (std::size_t index = 0; index < expected.size(); ++index) {
    ::testing::AssertionResult result = close(actual.at(index), expected[index], tolerance);
    if (!result) return result << " in result " << index << ", " << dtype;
  }
  return ::testing::AssertionSuccess();
}

inline void expect_match_in_every_type(const Case& run) {
  for (const at::ScalarType dtype : {at::kFloat, at::kHalf, at::kBFloat16}) {
    EXPECT_TRUE(matches_portable(run, dtype));
  }
}

}  // namespace onmt::testing
