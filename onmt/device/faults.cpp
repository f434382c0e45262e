#include "onmt/device/faults.h"

#include <ATen/ATen.h>
#include <fmt/format.h>

#include <cstdlib>

namespace onmt {
namespace {

bool mentions(const c10::Error& error, std::string_view text) {
  return std::string_view(error.what_without_backtrace()).find(text) != std::string_view::npos;
}

}  // namespace

bool is_out_of_memory(const c10::Error& error) {
  // To word its error, the CUDA allocator asks NVML who else uses the card. Where NVML fails, as on
  // a MIG slice, the failed assertion is thrown instead.
  return dynamic_cast<const c10::OutOfMemoryError*>(&error) != nullptr ||
         (mentions(error, "NVML_SUCCESS") && mentions(error, "CUDACachingAllocator")) ||
         mentions(error, "DefaultCPUAllocator: can't allocate");
}

std::string explain(const c10::Error& error) {
  std::string message = error.what_without_backtrace();
  if (is_out_of_memory(error)) return "out of memory: " + message;
  // A kernel's fault surfaces in whichever call comes later, cuBLAS's included.
  if (mentions(error, "CUDA error") || mentions(error, "CUDA driver error")) {
    return message +
           "\nIf this recurs, run with CUDA_LAUNCH_BLOCKING=1 to have the kernel named, or set "
           "gpu_kernels: libtorch, which turns all of our own off";
  }
  return message;
}

void blame_any_fault_on(Fusion fusion, c10::Device device) {
  try {
    at::empty({1}, device).cpu();
  } catch (const c10::AcceleratorError& error) {
    const std::string_view cause = error.what_without_backtrace();
    throw std::runtime_error(
        fmt::format("{} faulted on this card: {}\nTo run without it, add {} to gpu_kernels_off",
                    describe(fusion), cause.substr(0, cause.find('\n')), name_of(fusion)));
  }
}

bool launches_block() {
  const char* value = std::getenv("CUDA_LAUNCH_BLOCKING");
  return value != nullptr && std::string_view(value) == "1";
}

}  // namespace onmt
