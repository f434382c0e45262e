#include "onmt/ops/cuda/cuda_kernels.h"

#include <ATen/ATen.h>

#include "onmt/base/random.h"
#include "onmt/ops/cuda/fused_attention.h"

namespace onmt::ops {
namespace {

// A fused kernel draws from the device's generator. Seeded by the site, it draws the same mask in
// the backward pass, in a recomputation, and after a resume.
void seed_generator(const Dropout& dropout, at::Device device) {
  if (dropout.rate == 0 || device.is_meta()) return;
  at::Generator generator = at::globalContext().defaultGenerator(device);
  const std::scoped_lock lock(generator.mutex());
  generator.set_current_seed(derive_key(dropout.pass_key, dropout.site));
}

}  // namespace

Fusions Fusions::offered(at::ScalarType dtype, int capability) {
  const bool is_narrow = dtype != at::kFloat;
  return {.wide_sums = is_narrow,
          .layer_norm = true,
          .dropout = true,
          .flash_attention = is_narrow && capability >= 80,
          .efficient_attention = true,
          .cached_attention = true};
}

void CudaKernels::add_product_(const Tensor& sum, const Tensor& a, const Tensor& b) const {
  if (!fusions_.wide_sums || sum.scalar_type() == a.scalar_type()) {
    return Kernels::add_product_(sum, a, b);
  }
  if (Tensor out = sum; !sum.is_meta()) at::addmm_out(out, sum, a, b, at::kFloat);
}

Normalized CudaKernels::normalize(const Tensor& x, const Norm& norm) const {
  if (!fusions_.layer_norm || !norm.centres()) return Kernels::normalize(x, norm);
  if (x.is_meta()) {
    const auto column = [&] { return at::empty({x.size(0), 1}, x.options().dtype(at::kFloat)); };
    return {at::empty_like(x), column(), column()};
  }
  auto [output, mean, inverse_std] =
      at::native_layer_norm(x, x.size(1), norm.gain, norm.bias, norm.epsilon);
  return {output, mean, inverse_std};
}

Tensor CudaKernels::normalize_backward(const Tensor& gradient, const Tensor& x,
                                       const Normalized& statistics, const Norm& norm,
                                       const Tensor& residual) const {
  if (!fusions_.layer_norm || !norm.centres()) {
    return Kernels::normalize_backward(gradient, x, statistics, norm, residual);
  }
  if (x.is_meta()) return at::empty_like(x);
  const bool learns = norm.gain_gradient.defined();
  auto [of_input, of_gain, of_bias] = at::native_layer_norm_backward(
      gradient, x, x.size(1), statistics.mean, statistics.inverse_std, norm.gain, norm.bias,
      {true, learns, learns});
  if (learns) {
    norm.gain_gradient.add_(of_gain);
    norm.bias_gradient.add_(of_bias);
  }
  return residual.defined() ? of_input.add_(residual) : of_input;
}

Tensor CudaKernels::dropout(const Tensor& x, const Dropout& dropout, const Tensor& residual) const {
  if (!fusions_.dropout || dropout.rate == 0) return Kernels::dropout(x, dropout, residual);
  // The kernel's mask follows the layout in memory, which must be the same in both directions.
  const Tensor packed = x.contiguous();
  seed_generator(dropout, x.device());
  auto [kept, mask] = x.is_meta()
                          ? std::tuple(at::empty_like(packed), at::empty_like(packed, at::kBool))
                          : at::native_dropout(packed, dropout.rate, /*train=*/true);
  return residual.defined() ? kept.add_(residual) : kept;
}

void CudaKernels::relu_dropout_(const Tensor& x, const Dropout& dropout) const {
  x.clamp_min_(0);
  if (dropout.rate > 0) x.set_data(this->dropout(x, dropout, {}));  // Takes over the memory.
}

bool CudaKernels::uses_flash(const Attention& attention) const {
  return fusions_.flash_attention && flash::takes(attention);
}

bool CudaKernels::uses_efficient(const Attention& attention) const {
  return fusions_.efficient_attention && efficient::takes(attention);
}

Attended CudaKernels::attend(const QueryKeyValue& inputs, const Attention& attention) const {
  seed_generator(attention.dropout, inputs.query.device());
  if (uses_flash(attention)) return flash::attend(inputs, attention);
  if (uses_efficient(attention)) return efficient::attend(inputs, attention);
  return Kernels::attend(inputs, attention);
}

void CudaKernels::attend_backward(const Tensor& gradient, const QueryKeyValue& inputs,
                                  const Attended& attended, const Attention& attention,
                                  const QueryKeyValue& gradients) const {
  if (uses_flash(attention)) {
    flash::attend_backward(gradient, inputs, attended, attention, gradients);
  } else if (uses_efficient(attention)) {
    efficient::attend_backward(gradient, inputs, attended, attention, gradients);
  } else {
    Kernels::attend_backward(gradient, inputs, attended, attention, gradients);
  }
}

Tensor CudaKernels::attend_cached(const QueryKeyValue& inputs,
                                  const CachedAttention& attention) const {
  return fusions_.cached_attention && efficient::takes(attention)
             ? efficient::attend_cached(inputs, attention)
             : Kernels::attend_cached(inputs, attention);
}

}  // namespace onmt::ops
