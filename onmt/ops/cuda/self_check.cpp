// Fused kernels differ from card to card and from release to release, so each proves itself against
// the portable version before it is trusted.
#include <ATen/ATen.h>

#include "onmt/base/log.h"
#include "onmt/device/transfer.h"
#include "onmt/ops/cuda/cuda_kernels.h"

namespace onmt::ops {
namespace {

using Results = std::vector<Tensor>;

// Each check throws c10::Error if it fails.
class SelfCheck {
 public:
  SelfCheck(const Fusions& fusions, const at::TensorOptions& options)
      : fused_(fusions), options_(options) {}

  void wide_sums() const {
    compare([&](const Kernels& kernels) {
      const Tensor sum = sample(kWidth, kWidth, 1).to(at::kFloat);
      kernels.add_product_(sum, sample(kRows, kWidth, 2).t(), sample(kRows, kWidth, 3));
      return Results{sum};
    });
  }

  void layer_norm() const {
    compare([&](const Kernels& kernels) {
      const Tensor x = sample(kRows, kWidth, 1);
      const Tensor weights = sample(2, kWidth, 2);
      const Tensor sums = sample(2, kWidth, 3).to(at::kFloat);
      const Norm norm{weights[0], weights[1], 1e-6F, sums[0], sums[1]};
      const Normalized normalized = kernels.normalize(x, norm);
      return Results{normalized.output, sums,
                     kernels.normalize_backward(sample(kRows, kWidth, 4), x, normalized, norm, x)};
    });
  }

  void dropout() const {
    const Tensor x = sample(kRows, kWidth, 1);
    const Tensor factors = fused_.dropout(at::ones_like(x), kDropout, {});
    TORCH_CHECK(std::abs(factors.cpu().to(at::kFloat).mean().item<float>() - 1) < 0.15 &&
                    factors.cpu().min().item<float>() == 0,
                "it drops the wrong share");
    require_close(fused_.dropout(x, kDropout, x), x * factors + x);
  }

  void flash_attention() const {
    attention();
    compare_attention({{4, 2, kHeads.width}, &queries_, &queries_, /*causal=*/true, /*window=*/3});
    compare_attention({kHeads, &queries_, &queries_, /*causal=*/false, /*window=*/3});
  }

  void attention() const {
    compare_attention({kHeads, &queries_, &keys_});
    compare_attention({kHeads, &queries_, &queries_, /*causal=*/true});

    // The output is linear in the values, so these two sums agree if both directions draw one mask.
    const Attention dropping{kHeads, &queries_, &keys_, false, 0, kDropout};
    const Results results = run_attention(fused_, dropping);
    const auto by_head = [](const Tensor& a, const Tensor& b) {
      return (a.to(at::kFloat) * b.to(at::kFloat))
          .view({-1, kHeads.query, kHeads.width})
          .sum(at::IntArrayRef{0, 2});
    };
    require_close(by_head(results[0], output_gradient(dropping)),
                  by_head(results[3], inputs(dropping).value));
    require_close(run_attention(fused_, dropping)[0], results[0]);
  }

  void cached_attention() const {
    for (const bool consecutive : {false, true}) {
      compare([&](const Kernels& kernels) {
        const std::vector<std::int32_t> rows = consecutive ? std::vector{7, 8, 9, 7, 8, 9, 2, 2, 2}
                                                           : std::vector{5, 0, 9, 5, 3, 3, 2, 2, 2};
        const Tensor cache = sample(kRows, 2 * kWidth, 1);
        return Results{kernels.attend_cached(
            {sample(3, kWidth, 2), cache.narrow(1, 0, kWidth), cache.narrow(1, kWidth, kWidth)},
            {.heads = kHeads,
             .rows = upload(rows, options_.device()).view({3, 3}),
             .lengths = upload(std::vector{3, 2, 1}, options_.device()),
             .consecutive = consecutive})};
      });
    }
  }

 private:
  static constexpr Heads kHeads{2, 2, 32};
  static constexpr std::int64_t kWidth = kHeads.query * kHeads.width;
  static constexpr std::int64_t kRows = 24;
  static inline const Dropout kDropout{.rate = 0.5F, .site = 1};

  // Values from -1 to 1 that follow no pattern that a faulty kernel could share.
  Tensor sample(std::int64_t rows, std::int64_t columns, int kind) const {
    const Tensor counting = at::arange(rows * columns, at::kDouble) + 1000 * kind;
    return (counting * counting).sin().view({rows, columns}).to(options_);
  }

  Segments segments(std::vector<std::int32_t> offsets, std::int64_t longest) const {
    Tensor device_offsets = upload(offsets, options_.device());
    return {std::move(offsets), std::move(device_offsets), longest};
  }

  void require_close(const Tensor& actual, const Tensor& expected) const {
    const Tensor wanted = expected.cpu().to(at::kFloat);
    const Tensor error = (actual.cpu().to(at::kFloat) - wanted).abs().max() / wanted.abs().max();
    const float tolerance = options_.dtype() == at::kBFloat16 ? 0.05F : 0.01F;  // TF32 passes too.
    TORCH_CHECK(error.item<float>() < tolerance, "its result is off by ", error.item<float>());
  }

  void compare(const std::function<Results(const Kernels&)>& run) const {
    const Results actual = run(fused_);
    const Results expected = run(Kernels());
    for (std::size_t index = 0; index < actual.size(); ++index) {
      require_close(actual[index], expected[index]);
    }
  }

  // Keys and values are columns of a wider tensor, as in the model.
  QueryKeyValue inputs(const Attention& attention) const {
    const Heads& heads = attention.heads;
    const std::vector<Tensor> halves =
        sample(attention.keys->offsets.back(), 2 * heads.key_value * heads.width, 1).chunk(2, 1);
    return {sample(kRows, heads.query * heads.width, 2), halves[0], halves[1]};
  }

  Tensor output_gradient(const Attention& attention) const {
    return sample(kRows, attention.heads.query * attention.heads.width, 3);
  }

  Results run_attention(const Kernels& kernels, const Attention& attention) const {
    const QueryKeyValue gradients = inputs(attention);
    const Attended attended = kernels.attend(inputs(attention), attention);
    kernels.attend_backward(output_gradient(attention), inputs(attention), attended, attention,
                            gradients);
    return {attended.output, gradients.query, gradients.key, gradients.value};
  }

  void compare_attention(const Attention& attention) const {
    compare([&](const Kernels& kernels) { return run_attention(kernels, attention); });
  }

  CudaKernels fused_;
  at::TensorOptions options_;
  Segments queries_ = segments({0, 5, 6, kRows}, 18);
  Segments keys_ = segments({0, 11, 14, 16}, 11);
};

}  // namespace

Fusions Fusions::checked_on(at::Device device, at::ScalarType dtype) const {
  Fusions passed;
  const auto check = [&](const char* name, bool Fusions::* flag, void (SelfCheck::*run)() const) {
    if (!(this->*flag)) return;
    Fusions alone;
    alone.*flag = true;
    try {
      (SelfCheck(alone, at::TensorOptions(device).dtype(dtype)).*run)();
      passed.*flag = true;
    } catch (const c10::OutOfMemoryError&) {
      passed.*flag = true;  // Then no model fits either, and its plan will say so.
    } catch (const c10::Error& error) {
      log::warning("LibTorch's {} failed its check, so a slower version takes over: {}", name,
                   error.what_without_backtrace());
    }
  };
  check("mixed-precision product", &Fusions::wide_sums, &SelfCheck::wide_sums);
  check("layer norm", &Fusions::layer_norm, &SelfCheck::layer_norm);
  check("dropout", &Fusions::dropout, &SelfCheck::dropout);
  check("flash attention", &Fusions::flash_attention, &SelfCheck::flash_attention);
  check("memory-efficient attention", &Fusions::efficient_attention, &SelfCheck::attention);
  check("attention for decoding", &Fusions::cached_attention, &SelfCheck::cached_attention);
  return passed;
}

}  // namespace onmt::ops
