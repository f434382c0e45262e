#include "onmt/ops/cuda/self_check.h"

#include <ATen/ATen.h>
#include <c10/core/InferenceMode.h>
#include <fmt/ranges.h>

#include <chrono>

#include "onmt/base/log.h"
#include "onmt/device/faults.h"
#include "onmt/device/slow_path.h"
#include "onmt/ops/cuda/trials.h"

namespace onmt::ops {
namespace {

class SelfCheck {
 public:
  SelfCheck(const Backend& backend, const ModelSizes& sizes, std::int64_t memory)
      : backend_(backend),
        sizes_(sizes),
        trials_(sizes, at::TensorOptions(backend.device).dtype(backend.dtype),
                most_elements(memory)) {}

  bool passes(Fusion fusion) const {
    const bool is_for_training = fusion == Fusion::fp32_sums ||
                                 fusion == Fusion::libtorch_dropout || fusion == Fusion::updates ||
                                 fusion == Fusion::adam;
    if (!backend_.fusions.has(fusion) || (is_for_training && !sizes_.trains)) return false;
    try {
      require_right(fusion);
      return true;
    } catch (const c10::Error& error) {
      blame_any_fault_on(fusion, backend_.device);  // Every earlier trial has been waited for.
      log::warning("{} is not used: {}", describe(fusion),
                   is_out_of_memory(error) ? "there is no memory to check it"
                                           : error.what_without_backtrace());
      return false;
    }
  }

 private:
  // The portable operators take some dozens of bytes for each element of an operand.
  static std::int64_t most_elements(std::int64_t memory) {
    return std::min<std::int64_t>(memory / 128, 32 << 20);
  }

  void require_right(Fusion fusion) const {
    const Backend alone = backend_.with({fusion});
    const std::vector<Tensor> actual = trials_.of(fusion)(*alone.kernels);
    const std::vector<Tensor> expected = trials_.of(fusion)(Kernels());
    for (std::size_t index = 0; index < actual.size(); ++index) {
      require_close(actual[index], expected[index]);
    }

    const bool is_attention =
        fusion == Fusion::flash_attention || fusion == Fusion::efficient_attention;
    if (!sizes_.trains || (!is_attention && fusion != Fusion::libtorch_dropout)) return;
    const std::vector<Tensor> pairs =
        (is_attention ? trials_.of_attention_masks() : trials_.of_dropout_masks())(*alone.kernels);
    for (std::size_t index = 0; index < pairs.size(); index += 2) {
      require_close(pairs[index], pairs[index + 1]);
    }
  }

  void require_close(const Tensor& actual, const Tensor& expected) const {
    const Tensor wanted = expected.to(at::kFloat);
    const Tensor error =
        (actual.to(at::kFloat) - wanted).abs().max() / wanted.abs().max().clamp_min(1e-20);
    const float tolerance = backend_.dtype == at::kBFloat16 ? 0.05F : 0.01F;  // TF32 passes too.
    const auto share = error.item<float>();
    TORCH_CHECK(share < tolerance, "its result is off by ", share, " of the largest value");
  }

  const Backend& backend_;
  ModelSizes sizes_;
  Trials trials_;
};

}  // namespace

Backend checked(const Backend& backend, const ModelSizes& sizes, std::int64_t memory) {
  if (backend.device.is_cpu() || !is_present(backend.device)) return backend;
  const c10::InferenceMode without_autograd;
  const ExpectSlowPaths comparing;
  const auto start = std::chrono::steady_clock::now();
  const SelfCheck check(backend, sizes, memory);
  Fusions passed;
  std::vector<const char*> names;
  for (int index = 0; index < kFusionCount; ++index) {
    if (!check.passes(Fusion(index))) continue;
    passed.set(Fusion(index), true);
    names.push_back(name_of(Fusion(index)));
  }
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  log::info("Kernels checked in {:.1f} s: {}", elapsed.count(), fmt::join(names, ", "));
  return backend.with(passed);
}

}  // namespace onmt::ops
