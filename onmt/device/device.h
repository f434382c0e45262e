#pragma once

#include <c10/core/Device.h>
#include <c10/core/ScalarType.h>

#include <optional>
#include <string>

#include "onmt/device/fusions.h"
#include "onmt/options/option_set.h"

namespace onmt {

enum class GpuKernels { automatic, libtorch };

struct DeviceOptions {
  std::string device;
  std::optional<int> threads;
  std::optional<ByteSize> memory_limit;
  bool tf32 = false;
  GpuKernels gpu_kernels = GpuKernels::automatic;
  std::vector<Fusion> gpu_kernels_off;

  void describe(OptionSet& option);

  bool allows(Fusion fusion) const;

  // The device that the user means, present or not. `gpu` is what gpu_ranks or -gpu asks for.
  c10::Device wanted(std::optional<int> gpu) const;

  // What was asked for, or else an equal share among the host's `processes` of what is free now.
  int thread_count(int processes = 1) const;
  std::int64_t memory_budget(c10::Device where, int processes = 1) const;
};

bool is_present(c10::Device device);
bool has_bf16(c10::Device present);

// Throws InputError if the device is not there, or cannot compute in this type.
void check_device(c10::Device device, c10::ScalarType dtype, const DeviceOptions& options);

// Keeps a GEMM's partial sums in fp32. LibTorch has these settings only for the whole process.
void set_cublas_precision(bool tf32);

// Memory that the device needs besides our tensors.
struct Allowance {
  std::int64_t workspaces = 0;  // cuBLAS's, and the allocator's part-filled pages.
  double share = 0;             // Of the tensors, for the allocator's rounding.
  std::int64_t context = 0;     // CUDA's own, which no allocator sees, so it is outside the limit.

  static Allowance of(c10::Device device);

  std::int64_t on_top_of(std::int64_t tensor_bytes) const;
  std::int64_t tensor_bytes_within(std::int64_t limit) const;
};

}  // namespace onmt
