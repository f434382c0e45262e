#include "onmt/ops/cuda/libtorch_kernels.h"

#include <ATen/ATen.h>
#include <fmt/format.h>

#include "onmt/base/random.h"
#include "onmt/device/faults.h"
#include "onmt/device/slow_path.h"
#include "onmt/ops/cuda/fused_attention.h"

namespace onmt::ops {
namespace {

// A fused kernel draws from the device's generator. Seeded by the dropout id, it draws the same
// mask in the backward pass, in a recomputation, and after a resume.
void seed_generator(const Dropout& dropout, at::Device device) {
  if (dropout.rate == 0 || device.is_meta()) return;
  at::Generator generator = at::globalContext().defaultGenerator(device);
  const std::scoped_lock lock(generator.mutex());
  generator.set_current_seed(derive_key(dropout.batch_key, dropout.dropout_id));
}

void note_portable_attention(const Tensor& query, const Heads& heads, const RelativeTerms& relative,
                             const char* use) {
  if (query.is_meta()) return;
  const std::string cause =
      relative.any() ? "these relative positions"
                     : fmt::format("{} query and {} key heads of width {} at these settings",
                                   heads.query, heads.key_value, heads.width);
  note_slow_path(fmt::format("attention in {} has no fused kernel for {}", use, cause));
}

}  // namespace

void LibTorchKernels::add_gemm_(const Tensor& sum, const Tensor& a, const Tensor& b) const {
  if (!uses(Fusion::fp32_sums) || sum.scalar_type() == a.scalar_type()) {
    return Kernels::add_gemm_(sum, a, b);
  }
  if (Tensor out = sum; !sum.is_meta()) at::addmm_out(out, sum, a, b, at::kFloat);
}

// As a GEMM, since LibTorch's column sums take up to 150 MB that the plan cannot see.
void LibTorchKernels::add_rows_(const Tensor& sum, const Tensor& x) const {
  add_gemm_(sum.view({1, -1}), at::ones({1, x.size(0)}, x.options()), x);
}

Normalized LibTorchKernels::normalize(const Tensor& x, const Norm& norm) const {
  if (!uses(Fusion::libtorch_norm)) return Kernels::normalize(x, norm);
  if (x.is_meta()) {
    const auto column = [&] { return at::empty({x.size(0), 1}, x.options().dtype(at::kFloat)); };
    return {x, at::empty_like(x), column(), column()};
  }
  if (!norm.centres()) {
    auto [output, inverse_std] = at::_fused_rms_norm(x, x.size(1), norm.gain, norm.epsilon);
    return {x, output, {}, inverse_std};
  }
  auto [output, mean, inverse_std] =
      at::native_layer_norm(x, x.size(1), norm.gain, norm.bias, norm.epsilon);
  return {x, output, mean, inverse_std};
}

Tensor LibTorchKernels::normalize_backward(const Tensor& gradient, const Normalized& normalized,
                                           const Norm& norm, const Tensor& residual) const {
  if (!uses(Fusion::libtorch_norm)) {
    return Kernels::normalize_backward(gradient, normalized, norm, residual);
  }
  const Tensor& x = normalized.input;
  if (x.is_meta()) return at::empty_like(x);
  const bool learns = norm.gain_gradient.defined();
  Tensor grad_x;
  Tensor grad_gain;
  Tensor grad_bias;
  if (norm.centres()) {
    std::tie(grad_x, grad_gain, grad_bias) = at::native_layer_norm_backward(
        gradient, x, x.size(1), normalized.mean, normalized.inverse_std, norm.gain, norm.bias,
        {true, learns, learns});
  } else {
    std::tie(grad_x, grad_gain) = at::_fused_rms_norm_backward(
        gradient, x, x.size(1), normalized.inverse_std, norm.gain, {true, learns});
  }
  if (learns) norm.gain_gradient.add_(grad_gain);
  if (learns && norm.centres()) norm.bias_gradient.add_(grad_bias);
  return residual.defined() ? grad_x.add_(residual) : grad_x;
}

Tensor LibTorchKernels::dropout(const Tensor& x, const Dropout& dropout,
                                const Tensor& residual) const {
  if (!uses(Fusion::libtorch_dropout) || dropout.rate == 0)
    return Kernels::dropout(x, dropout, residual);
  // The kernel's mask follows the layout in memory, which must be the same in both directions.
  const Tensor packed = x.contiguous();
  seed_generator(dropout, x.device());
  auto [kept, mask] = x.is_meta()
                          ? std::tuple(at::empty_like(packed), at::empty_like(packed, at::kBool))
                          : at::native_dropout(packed, dropout.rate, /*train=*/true);
  return residual.defined() ? kept.add_(residual) : kept;
}

void LibTorchKernels::relu_dropout_(const Tensor& x, const Dropout& dropout) const {
  x.clamp_min_(0);
  if (dropout.rate > 0) x.set_data(this->dropout(x, dropout, {}));  // Takes over the memory.
}

bool LibTorchKernels::uses_flash(const Attention& attention) const {
  return uses(Fusion::flash_attention) && flash::takes(attention);
}

bool LibTorchKernels::uses_efficient(const Attention& attention) const {
  return uses(Fusion::efficient_attention) && efficient::takes(attention);
}

Attended LibTorchKernels::attend(const QueryKeyValue& inputs, const Attention& attention) const {
  seed_generator(attention.dropout, inputs.query.device());
  if (uses_flash(attention)) {
    return naming_faults(Fusion::flash_attention, inputs.query.device(),
                         [&] { return flash::attend(inputs, attention); });
  }
  if (uses_efficient(attention)) {
    return naming_faults(Fusion::efficient_attention, inputs.query.device(),
                         [&] { return efficient::attend(inputs, attention); });
  }
  note_portable_attention(inputs.query, attention.heads, attention.relative, "whole sentences");
  return Kernels::attend(inputs, attention);
}

void LibTorchKernels::attend_backward(const Tensor& gradient, const QueryKeyValue& inputs,
                                      const Attended& attended, const Attention& attention,
                                      const QueryKeyValue& gradients) const {
  if (uses_flash(attention)) {
    naming_faults(Fusion::flash_attention, gradient.device(), [&] {
      flash::attend_backward(gradient, inputs, attended, attention, gradients);
    });
  } else if (uses_efficient(attention)) {
    naming_faults(Fusion::efficient_attention, gradient.device(), [&] {
      efficient::attend_backward(gradient, inputs, attended, attention, gradients);
    });
  } else {
    Kernels::attend_backward(gradient, inputs, attended, attention, gradients);
  }
}

Tensor LibTorchKernels::attend_cached(const QueryKeyValue& inputs,
                                      const CachedAttention& attention) const {
  if (uses(Fusion::efficient_cached_attention) && efficient::takes(attention)) {
    return efficient::attend_cached(inputs, attention);
  }
  note_portable_attention(inputs.query, attention.heads, attention.relative, "decoding");
  return Kernels::attend_cached(inputs, attention);
}

}  // namespace onmt::ops
