#pragma once

#include <c10/core/Device.h>
#include <c10/core/ScalarType.h>

#include <optional>
#include <string>

#include "onmt/options/option_set.h"

namespace onmt {

struct DeviceOptions {
  std::string device;
  std::optional<int> threads;
  std::optional<ByteSize> memory_limit;

  void describe(OptionSet& option);

  // The device that the user means, present or not. `gpu` is what gpu_ranks or -gpu asks for.
  c10::Device wanted(std::optional<int> gpu) const;
};

bool is_present(c10::Device device);

// Checks the device, sets the threads, and caps the memory. Returns the cap.
std::int64_t open_device(c10::Device device, c10::ScalarType dtype, const DeviceOptions& options);

// Memory that the device needs besides our tensors, which a plan must leave free.
struct Allowance {
  std::int64_t fixed = 0;  // The CUDA context and the libraries' workspaces.
  double share = 0;        // Of the tensors, for the caching allocator's rounding.

  static Allowance of(c10::Device device);

  std::int64_t on_top_of(std::int64_t tensor_bytes) const;
  std::int64_t tensor_bytes_within(std::int64_t limit) const;
};

}  // namespace onmt
