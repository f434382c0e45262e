#pragma once

#include <c10/core/Device.h>
#include <c10/core/ScalarType.h>

#include <optional>
#include <string>

#include "onmt/options/option_set.h"

namespace onmt {

enum class GpuKernels { automatic, libtorch };

struct DeviceOptions {
  std::string device;
  std::optional<int> threads;
  std::optional<ByteSize> memory_limit;
  bool tf32 = false;
  GpuKernels gpu_kernels = GpuKernels::automatic;

  void describe(OptionSet& option);

  // The device that the user means, present or not. `gpu` is what gpu_ranks or -gpu asks for.
  c10::Device wanted(std::optional<int> gpu) const;
};

bool is_present(c10::Device device);

// Checks the device, and sets the threads. By default, the `processes` on this host share its cores
// and its memory equally.
void open_device(c10::Device device, c10::ScalarType dtype, const DeviceOptions& options,
                 int processes = 1);

// Caps the memory of an open device, by default at what is free now. Returns the cap.
std::int64_t cap_memory(c10::Device device, const DeviceOptions& options, int processes = 1);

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
