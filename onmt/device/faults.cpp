#include "onmt/device/faults.h"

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
    return message + "\nIf this recurs, set gpu_kernels: libtorch, which turns our own kernels off";
  }
  return message;
}

}  // namespace onmt
