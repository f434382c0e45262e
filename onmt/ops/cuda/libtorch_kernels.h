#pragma once

#include "onmt/device/fusions.h"
#include "onmt/ops/kernels.h"

namespace onmt::ops {

// The operators for a GPU, from LibTorch's fused kernels within their limits, and the portable
// version outside them. On the Meta device, each allocates what its kernel would.
class LibTorchKernels : public Kernels {
 public:
  explicit LibTorchKernels(const Fusions& fusions) : fusions_(fusions) {}

  void add_gemm_(const Tensor& sum, const Tensor& a, const Tensor& b) const override;
  void add_rows_(const Tensor& sum, const Tensor& x) const override;
  Normalized normalize(const Tensor& x, const Norm& norm) const override;
  Tensor normalize_backward(const Tensor& gradient, const Normalized& normalized, const Norm& norm,
                            const Tensor& residual) const override;
  Tensor dropout(const Tensor& x, const Dropout& dropout, const Tensor& residual) const override;
  void relu_dropout_(const Tensor& x, const Dropout& dropout) const override;

  Attended attend(const QueryKeyValue& inputs, const Attention& attention) const override;
  void attend_backward(const Tensor& gradient, const QueryKeyValue& inputs,
                       const Attended& attended, const Attention& attention,
                       const QueryKeyValue& gradients) const override;
  Tensor attend_cached(const QueryKeyValue& inputs,
                       const CachedAttention& attention) const override;

  // cuBLAS uses the tensor cores only for sizes that are multiples of 16 bytes.
  std::int64_t vocabulary_multiple() const override { return 8; }

 protected:
  bool uses(Fusion fusion) const { return fusions_.has(fusion); }
  bool uses_flash(const Attention& attention) const;
  bool uses_efficient(const Attention& attention) const;

 private:
  Fusions fusions_;
};

}  // namespace onmt::ops
