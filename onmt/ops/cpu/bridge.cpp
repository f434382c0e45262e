#include "onmt/ops/cpu/bridge.h"

#include <ATen/ATen.h>
#include <ATen/Parallel.h>

#include "onmt/ops/cpu/cpu_kernels.h"

namespace onmt::ops {
namespace cpu {

simd::Block block(const Tensor& x) {
  if (!x.defined()) return {};
  const at::ScalarType type = x.scalar_type();
  TORCH_INTERNAL_ASSERT(type == at::kFloat || type == at::kHalf || type == at::kBFloat16);
  const simd::Element element = type == at::kFloat  ? simd::Element::f32
                                : type == at::kHalf ? simd::Element::f16
                                                    : simd::Element::bf16;
  if (x.dim() == 1) return {x.data_ptr(), element, 1, x.size(0), 0, 1};
  TORCH_INTERNAL_ASSERT(x.dim() == 2 && (x.stride(0) == 1 || x.stride(1) == 1));
  return {x.data_ptr(), element, x.size(0), x.size(1), x.stride(0), x.stride(1)};
}

simd::Mask mask(const Dropout& dropout, std::int64_t first_row) {
  if (dropout.rate == 0) return {};
  return {dropout.rate, dropout.dropout_id, dropout.row_keys.data_ptr<std::int32_t>() + first_row};
}

std::int64_t workers_for(std::int64_t operations) {
  constexpr std::int64_t kWorthAThread = 16 << 10;
  if (at::in_parallel_region()) return 1;
  return std::clamp<std::int64_t>(operations / kWorthAThread, 1, at::get_num_threads());
}

Share share_of(std::int64_t size, std::int64_t part, std::int64_t parts, std::int64_t unit) {
  const std::int64_t units = (size + unit - 1) / unit;
  const auto edge = [&](std::int64_t index) {
    return std::min(units * index / parts * unit, size);
  };
  return {edge(part), edge(part + 1) - edge(part)};
}

}  // namespace cpu

Tensor CpuKernels::allocate(at::IntArrayRef sizes, const at::TensorOptions& options) const {
  // A trial writes its memory, since the system only promises pages until they are touched.
  return shapes_only_ ? at::zeros(sizes, options) : at::empty(sizes, options);
}

void CpuKernels::run(std::int64_t workers, c10::function_ref<void(std::int64_t)> work) const {
  if (shapes_only_) return;
  if (workers == 1) return work(0);
  at::parallel_for(0, workers, 1, [&](std::int64_t first, std::int64_t end) {
    for (std::int64_t worker = first; worker < end; ++worker) work(worker);
  });
}

void CpuKernels::share(std::int64_t size, std::int64_t cost,
                       c10::function_ref<void(std::int64_t, std::int64_t)> work) const {
  const std::int64_t workers = cpu::workers_for(size * cost);
  run(workers, [&](std::int64_t worker) {
    const auto [first, count] = cpu::share_of(size, worker, workers);
    if (count > 0) work(first, count);
  });
}

}  // namespace onmt::ops
