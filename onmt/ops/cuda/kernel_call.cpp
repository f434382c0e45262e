#include "onmt/ops/cuda/kernel_call.h"

#include <ATen/record_function.h>
#include <fmt/format.h>

#include "onmt/device/faults.h"
#include "onmt/ops/dropout_hash.h"

namespace onmt::ops {

bool lies_in_chunks(const Tensor& x) {
  if (!is_whole_chunks(x.storage_offset())) return false;
  const bool is_one_row = x.dim() == 1 || x.size(0) == 1;
  return (is_one_row && is_whole_chunks(x.size(-1))) ||
         (x.dim() > 1 && is_whole_chunks(x.stride(0)) && x.stride(0) >= x.size(1));
}

KernelCall::KernelCall(const Launcher* launcher, Fusion fusion, const char* kernel,
                       const Tensor& like, std::optional<int> size)
    : launcher_(launcher), fusion_(fusion), device_(like.device()), dtype_(like.scalar_type()) {
  const char* type = dtype_ == at::kBFloat16 ? "Bf16" : dtype_ == at::kHalf ? "Fp16" : "float";
  kernel_ =
      size ? fmt::format("{}<{}, {}>", kernel, type, *size) : fmt::format("{}<{}>", kernel, type);
}

gpu::Rows KernelCall::rows(const Tensor& x, at::ScalarType dtype) {
  TORCH_INTERNAL_ASSERT(!x.defined() || lies_in_chunks(x), kernel_, " needs aligned rows, not ",
                        x.sizes(), " with strides ", x.strides(), " from ", x.storage_offset());
  return elements(x, dtype);
}

gpu::Rows KernelCall::elements(const Tensor& x, at::ScalarType dtype) {
  if (!x.defined()) return {};
  TORCH_INTERNAL_ASSERT(
      x.device() == device_ && x.scalar_type() == dtype && (x.size(-1) == 1 || x.stride(-1) == 1),
      kernel_, " cannot take ", x.toString(), " with strides ", x.strides());
  operands_.emplace_back(x);
  return {x.is_meta() ? nullptr : x.data_ptr(), x.dim() > 1 ? x.stride(0) : 0};
}

void* KernelCall::contiguous(const Tensor& x, at::ScalarType dtype) {
  TORCH_INTERNAL_ASSERT(!x.defined() || x.is_contiguous(), kernel_, " needs a contiguous operand");
  return elements(x, dtype).data;
}

gpu::Mask KernelCall::mask(const Dropout& dropout) {
  if (dropout.rate == 0) return {};
  return {ints(dropout.row_keys), dropout.dropout_id, dropout_hash::threshold(dropout.rate),
          dropout.keep_scale()};
}

void KernelCall::launch(const LaunchGrid& grid, const void* arguments) const {
  if (device_.is_meta() || grid.blocks == 0) return;
  RECORD_FUNCTION(kernel_, operands_);
  naming_faults(fusion_, device_, [&] { launcher_->launch(kernel_, grid, arguments); });
}

}  // namespace onmt::ops
