#include "onmt/ops/cuda/self_check.h"

#include "onmt/ops/cuda/kernels/arguments.h"
#include "tests/emulator/emulated_launcher.h"
#include "tests/support/cuda_imitations.h"
#include "tests/support/models.h"
#include "tests/support/stand_in.h"

namespace onmt::testing {
namespace {

constexpr ops::ModelSizes kSmallModel{
    .width = 32, .heads = {2, 2, 16}, .feed_forward = 40, .vocabulary = 301, .trains = true};

// The fusions that pass, and the log.
std::pair<Fusions, std::string> check(const ops::Backend& backend,
                                      const ops::ModelSizes& sizes = kSmallModel) {
  ::testing::internal::CaptureStderr();
  const Fusions passed = ops::checked(backend, sizes, 16 << 20).fusions;
  return {passed, ::testing::internal::GetCapturedStderr()};
}

TEST(SelfCheck, EveryKernelIsRight) {
  ops::ModelSizes like_t5 = kSmallModel;
  like_t5.width = 48;
  like_t5.heads.scaled = false;
  like_t5.activation = ops::Activation::gated_gelu_tanh;
  like_t5.rms_norm = like_t5.position_bias = true;
  for (const auto& [type, sizes] :
       {std::pair{at::kFloat, kSmallModel}, {at::kHalf, like_t5}, {at::kBFloat16, kSmallModel}}) {
    const ops::Backend backend = backend_on(gpu_or_stand_in(), type);
    const auto [passed, log] = check(backend, sizes);
    EXPECT_EQ(passed, backend.fusions) << log;
  }
  EXPECT_FALSE(Fusions::offered(at::kHalf, 75).has(Fusion::flash_attention));
}

void expect_only_loss_of(Fusion fusion, const ops::Backend& backend, const char* warning) {
  Fusions expected = backend.fusions;
  expected.set(fusion, false);
  const auto [passed, log] = check(backend);
  EXPECT_EQ(passed, expected) << log;
  EXPECT_THAT(log, ::testing::HasSubstr(warning));
}

TEST(SelfCheck, OneOfOursGivesWayIfItIsWrong) {
  // As if the card ran only a sentence's first tile.
  struct Faulty final : EmulatedLauncher {
    void launch(const std::string& kernel, const ops::LaunchGrid& grid,
                const void* arguments) const override {
      EmulatedLauncher::launch(kernel, {grid.blocks, 1, grid.threads, grid.shared_bytes},
                               arguments);
    }
  };
  ops::Backend backend = backend_on(stand_in_device(), at::kBFloat16);
  backend.launcher = std::make_shared<Faulty>();
  expect_only_loss_of(Fusion::attention, backend,
                      "Our kernel for attention is not used: its result is off by");
}

TEST(SelfCheck, ANormThatScalesWronglyGivesWay) {
  struct Faulty final : EmulatedLauncher {
    void launch(const std::string& kernel, const ops::LaunchGrid& grid,
                const void* arguments) const override {
      if (!kernel.starts_with("add_normalize<"))
        return EmulatedLauncher::launch(kernel, grid, arguments);
      auto changed = *static_cast<const ops::gpu::NormArguments*>(arguments);
      changed.epsilon = 1;
      EmulatedLauncher::launch(kernel, grid, &changed);
    }
  };
  ops::Backend backend = backend_on(stand_in_device(), at::kFloat);
  backend.launcher = std::make_shared<Faulty>();
  ops::ModelSizes translating = kSmallModel;
  translating.trains = false;
  EXPECT_FALSE(check(backend, translating).first.has(Fusion::dropout_norm));
}

TEST(SelfCheck, AKernelThatLosesItsDropoutMaskIsNotUsed) {
  Imitation& backward = cuda_imitations().at("aten::_flash_attention_backward");
  const Imitation sound = backward;
  backward = [&](NamedArguments& arguments) {
    arguments["rng_state"] = arguments["rng_state"].toTensor() + 1;
    return sound(arguments);
  };
  expect_only_loss_of(
      Fusion::flash_attention,
      backend_on(stand_in_device(), at::kBFloat16, {.gpu_kernels = GpuKernels::libtorch}),
      "LibTorch's kernel for FlashAttention is not used");
  backward = sound;
}

}  // namespace
}  // namespace onmt::testing
