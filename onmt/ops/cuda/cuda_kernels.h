#pragma once

#include "onmt/ops/cuda/launcher.h"
#include "onmt/ops/cuda/libtorch_kernels.h"

namespace onmt::ops {

// The operators for a GPU: our own kernels, and LibTorch's where ours are not among the fusions or
// do not apply. This class allocates and launches; the arithmetic is in kernels/.
class CudaKernels final : public LibTorchKernels {
 public:
  // The launcher may be null for a card that is only planned for.
  CudaKernels(const Fusions& fusions, std::shared_ptr<const Launcher> launcher)
      : LibTorchKernels(fusions), launcher_(std::move(launcher)) {}

  Tensor embed(const Embedding& embedding, const Tensor& ids,
               const Tensor& positions) const override;

  Tensor dropout(const Tensor& x, const Dropout& dropout, const Tensor& residual) const override;
  Normalized normalize(const Tensor& x, const Norm& norm) const override;
  Tensor normalize_backward(const Tensor& gradient, const Normalized& normalized, const Norm& norm,
                            const Tensor& residual) const override;
  Normalized add_normalize(const Tensor& branch, const Dropout& dropout, const Tensor& residual,
                           const Norm& norm) const override;
  SumGradient add_normalize_backward(const Tensor& gradient, const Normalized& normalized,
                                     const Norm& norm, const Tensor& residual,
                                     const Dropout& dropout) const override;

  Tensor activate(const Tensor& x, Activation activation, const Dropout& dropout) const override;
  Tensor activate_backward(const Tensor& gradient, const Tensor& x, Activation activation,
                           const Dropout& dropout) const override;

  Attended attend(const QueryKeyValue& inputs, const Attention& attention) const override;
  void attend_backward(const Tensor& gradient, const QueryKeyValue& inputs,
                       const Attended& attended, const Attention& attention,
                       const QueryKeyValue& gradients) const override;
  Tensor attend_cached(const QueryKeyValue& inputs,
                       const CachedAttention& attention) const override;

  Tensor cross_entropy_(const Tensor& logits, const Tensor& targets, float smoothing,
                        std::optional<float> gradient_scale) const override;
  Tensor consistency_loss_(const Tensor& logits, const Tensor& targets, float smoothing,
                           const Consistency& consistency, float gradient_scale) const override;
  BestTokens best_tokens_(const Tensor& logits, std::int64_t k, const Bans& bans) const override;

  void adam(const AdamStep& step) const override;

  Tensor widen(const Matrix& weight, at::ScalarType dtype) const override;
  void adam_direction_(const Tensor& gradient, const AdamMoments& moments,
                       const MomentRates& rates) const override;
  Tensor adafactor_direction_(const Tensor& gradient, const Tensor& weights,
                              const FactoredMoments& moments,
                              const MomentRates& rates) const override;
  void descend(const Descent& descent) const override;

 private:
  // Whether this kernel is on, and rows of this width are whole chunks.
  bool uses_own(Fusion fusion, const Tensor& x, std::int64_t width) const;
  bool uses_own_on_logits(Fusion fusion, const Tensor& logits) const;
  bool uses_own_norm(const Tensor& x) const;
  bool uses_own(const Attention& attention) const;

  std::shared_ptr<const Launcher> launcher_;
};

}  // namespace onmt::ops
