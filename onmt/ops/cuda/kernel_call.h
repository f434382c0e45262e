#pragma once

#include "onmt/device/fusions.h"
#include "onmt/ops/cuda/kernels/arguments.h"
#include "onmt/ops/cuda/launcher.h"
#include "onmt/ops/types.h"

namespace onmt::ops {

constexpr std::int64_t divide_up(std::int64_t n, std::int64_t divisor) {
  return (n + divisor - 1) / divisor;
}

constexpr bool is_whole_chunks(std::int64_t elements) { return elements % gpu::kChunkSize == 0; }

// Whether each row of a matrix, or a vector, starts on a chunk's edge and has room up to the next
// one. Our kernels take no other operand. It goes by offsets, so a rehearsal comes to the same.
bool lies_in_chunks(const Tensor& x);

// Turns tensors into a kernel's arguments, and launches it. An undefined tensor becomes a null
// pointer. On the Meta device nothing is launched, so the caller's allocations are the rehearsal.
class KernelCall {
 public:
  // The kernel's element type is that of `like`. A `size` is its second template argument.
  KernelCall(const Launcher* launcher, Fusion fusion, const char* kernel, const Tensor& like,
             std::optional<int> size = std::nullopt);

  // Of a matrix or a vector of the kernel's type, which `lies_in_chunks`.
  gpu::Rows rows(const Tensor& x) { return rows(x, dtype_); }
  gpu::Rows rows(const Tensor& x, at::ScalarType dtype);

  // Of one that the kernel reads an element at a time, wherever it lies.
  gpu::Rows elements(const Tensor& x, at::ScalarType dtype);

  float* floats(const Tensor& x) { return static_cast<float*>(contiguous(x, at::kFloat)); }
  int* ints(const Tensor& x) { return static_cast<int*>(contiguous(x, at::kInt)); }
  gpu::Int64* longs(const Tensor& x) { return static_cast<gpu::Int64*>(contiguous(x, at::kLong)); }

  void* contiguous(const Tensor& x, at::ScalarType dtype);

  gpu::Mask mask(const Dropout& dropout);

  template <class Arguments>
  void run(const LaunchGrid& grid, const Arguments& arguments) const {
    launch(grid, &arguments);
  }

 private:
  void launch(const LaunchGrid& grid, const void* arguments) const;

  const Launcher* launcher_;
  Fusion fusion_;
  std::string kernel_;
  at::Device device_;
  at::ScalarType dtype_;
  std::vector<c10::IValue> operands_;  // For profilers.
};

}  // namespace onmt::ops
