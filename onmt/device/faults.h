#pragma once

#include <c10/core/Device.h>
#include <c10/util/Exception.h>

#include <string>

#include "onmt/device/fusions.h"

// What LibTorch's exceptions mean.
namespace onmt {

// Test with this rather than by catching c10::OutOfMemoryError, which a GPU does not always throw.
bool is_out_of_memory(const c10::Error& error);

// The message for the user: without a stack trace, and with a remedy where we know one.
std::string explain(const c10::Error& error);

// Waits for the device. If it has faulted, throws an error that blames this kernel and says how to
// turn it off. After a fault every call fails, so the caller must know that no other was running.
void blame_any_fault_on(Fusion fusion, c10::Device device);

// Whether the user has asked CUDA to wait for each kernel, so that a fault shows where it happens.
bool launches_block();

// Returns what `launch` does. A fault is blamed on this kernel if no other can be the cause.
template <class Launch>
auto naming_faults(Fusion fusion, c10::Device device, const Launch& launch) {
  try {
    return launch();
  } catch (const c10::Error&) {
    if (launches_block()) blame_any_fault_on(fusion, device);
    throw;
  }
}

}  // namespace onmt
