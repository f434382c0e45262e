#pragma once

#include "onmt/ops/kernels.h"

namespace onmt::ops {

// Which of LibTorch's fused kernels may be used.
struct Fusions {
  bool wide_sums = false;  // 16-bit products added straight into fp32 sums.
  bool layer_norm = false;
  bool dropout = false;
  bool flash_attention = false;
  bool efficient_attention = false;
  bool cached_attention = false;

  // Those that LibTorch has for this type on a card of this compute capability, as in 86.
  static Fusions offered(at::ScalarType dtype, int capability);

  // Less those that fail, or differ from the portable version, on a tiny input. Warns of each.
  Fusions checked_on(at::Device device, at::ScalarType dtype) const;

  bool operator==(const Fusions&) const = default;
};

// The operators for a GPU: LibTorch's fused kernels within their limits, and the portable version
// outside them. On the Meta device, each allocates what its kernel would.
class CudaKernels final : public Kernels {
 public:
  explicit CudaKernels(const Fusions& fusions) : fusions_(fusions) {}

  void add_product_(const Tensor& sum, const Tensor& a, const Tensor& b) const override;
  Normalized normalize(const Tensor& x, const Norm& norm) const override;
  Tensor normalize_backward(const Tensor& gradient, const Tensor& x, const Normalized& statistics,
                            const Norm& norm, const Tensor& residual) const override;
  Tensor dropout(const Tensor& x, const Dropout& dropout, const Tensor& residual) const override;
  void relu_dropout_(const Tensor& x, const Dropout& dropout) const override;

  Attended attend(const QueryKeyValue& inputs, const Attention& attention) const override;
  void attend_backward(const Tensor& gradient, const QueryKeyValue& inputs,
                       const Attended& attended, const Attention& attention,
                       const QueryKeyValue& gradients) const override;
  Tensor attend_cached(const QueryKeyValue& inputs,
                       const CachedAttention& attention) const override;

 private:
  bool uses_flash(const Attention& attention) const;
  bool uses_efficient(const Attention& attention) const;

  Fusions fusions_;
};

}  // namespace onmt::ops
