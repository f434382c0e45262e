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

// One of ours gives way if it takes this many times as long as LibTorch's. A smaller margin would
// let noise change the kernels, and with them the dropout masks, from one start to the next.
constexpr double kClearlySlower = 1.3;

class SelfCheck {
 public:
  SelfCheck(const Backend& backend, const ModelSizes& sizes, std::int64_t memory)
      : backend_(backend),
        sizes_(sizes),
        awkward_(sizes, options(), /*timed=*/false, most_elements(memory)),
        typical_(sizes, options(), /*timed=*/true, most_elements(memory)) {}

  // LibTorch's come first, so each of ours is timed against those that would take its place.
  Fusions run() {
    Fusions passed;
    Fusions libtorch;
    for (int index = 0; index < kFusionCount; ++index) {
      const auto fusion = Fusion(index);
      const bool is_for_training = fusion == Fusion::fp32_sums ||
                                   fusion == Fusion::libtorch_dropout ||
                                   fusion == Fusion::updates || fusion == Fusion::adam;
      if (!backend_.fusions.has(fusion) || (is_for_training && !sizes_.trains)) continue;
      passed.set(fusion, passes(fusion, libtorch));
      if (!is_ours(fusion)) libtorch = passed;
    }
    return passed;
  }

  const std::vector<std::string>& timings() const { return timings_; }

 private:
  at::TensorOptions options() const {
    return at::TensorOptions(backend_.device).dtype(backend_.dtype);
  }

  // The portable operators take some dozens of bytes for each element of an operand.
  static std::int64_t most_elements(std::int64_t memory) {
    return std::min<std::int64_t>(memory / 128, 32 << 20);
  }

  bool passes(Fusion fusion, const Fusions& libtorch) {
    try {
      require_right(fusion);
      if (is_ours(fusion)) require_quick(fusion, libtorch);
      return true;
    } catch (const c10::AcceleratorError&) {
      throw;  // After a fault on the card, every later call would fail too.
    } catch (const c10::Error& error) {
      log::warning("{} kernel for {} is not used: {}", is_ours(fusion) ? "Our" : "LibTorch's",
                   name_of(fusion),
                   is_out_of_memory(error) ? "there is no memory to check it"
                                           : error.what_without_backtrace());
      return false;
    }
  }

  void require_right(Fusion fusion) const {
    const Backend alone = backend_.with({fusion});
    const std::vector<Tensor> actual = awkward_.of(fusion)(*alone.kernels);
    const std::vector<Tensor> expected = awkward_.of(fusion)(Kernels());
    for (std::size_t index = 0; index < actual.size(); ++index) {
      require_close(actual[index], expected[index]);
    }

    const bool is_attention =
        fusion == Fusion::flash_attention || fusion == Fusion::efficient_attention;
    if (!sizes_.trains || (!is_attention && fusion != Fusion::libtorch_dropout)) return;
    const std::vector<Tensor> pairs = (is_attention ? awkward_.of_attention_masks()
                                                    : awkward_.of_dropout_masks())(*alone.kernels);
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

  void require_quick(Fusion fusion, const Fusions& libtorch) {
    Fusions with_ours = libtorch;
    with_ours.set(fusion, true);
    const Trial trial = typical_.of(fusion);
    const double ours = microseconds(trial, with_ours);
    const double theirs = microseconds(trial, libtorch);
    timings_.push_back(fmt::format("{} {:.0f} ({:.0f})", name_of(fusion), ours, theirs));
    TORCH_CHECK(ours <= kClearlySlower * theirs,
                fmt::format("it takes {:.0f} us, and LibTorch's {:.0f}", ours, theirs));
  }

  // The best of a few runs, since the first also allocates, and a card takes time to wake up.
  double microseconds(const Trial& trial, const Fusions& fusions) const {
    const Backend timed = backend_.with(fusions);
    double best = INFINITY;
    for (int run = 0; run < 5; ++run) {
      best = std::min(best, backend_.launcher->seconds([&] { trial(*timed.kernels); }));
    }
    return best * 1e6;
  }

  const Backend& backend_;
  ModelSizes sizes_;
  Trials awkward_;
  Trials typical_;
  std::vector<std::string> timings_;
};

}  // namespace

Backend checked(const Backend& backend, const ModelSizes& sizes, std::int64_t memory) {
  if (backend.device.is_cpu() || !is_present(backend.device)) return backend;
  const c10::InferenceMode without_autograd;
  const ExpectSlowPaths comparing;
  const auto start = std::chrono::steady_clock::now();
  SelfCheck check(backend, sizes, memory);
  const Fusions passed = check.run();
  if (!check.timings().empty()) {
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    log::info("Kernels checked in {:.1f} s. Ours, and LibTorch's, in us: {}", elapsed.count(),
              fmt::join(check.timings(), ", "));
  }
  return backend.with(passed);
}

}  // namespace onmt::ops
