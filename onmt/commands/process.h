#pragma once

#include "onmt/device/device.h"

// What a program sets for its whole process. The library sets none of it, since it may be a guest
// in somebody else's. By default, the `processes` on this host share its cores and its memory
// equally.
namespace onmt {

// Checks the device, and sets LibTorch's threads and its options for CUDA. Returns the threads.
int take_device(c10::Device device, c10::ScalarType dtype, const DeviceOptions& options,
                int processes = 1);

// Makes the device's allocator refuse more than the memory budget, which it returns.
std::int64_t cap_memory(c10::Device device, const DeviceOptions& options, int processes = 1);

}  // namespace onmt
