#pragma once

#include <c10/cuda/CUDAException.h>
#include <cuda.h>

// Calls a function of CUDA's driver, and throws c10::Error if it fails. The function is looked up
// while the program runs, so that a CUDA build still starts on a machine without a driver.
#define ONMT_CUDA_DRIVER(function, ...)                                                \
  [&] {                                                                                \
    static const auto entry = onmt::cuda::driver_entry<decltype(function)>(#function); \
    onmt::cuda::check_driver(entry(__VA_ARGS__), #function);                           \
  }()

namespace onmt::cuda {

template <class Function>
Function* driver_entry(const char* name) {
  constexpr unsigned kOldestDriver = 12000;
  void* entry = nullptr;
  C10_CUDA_CHECK(cudaGetDriverEntryPointByVersion(name, &entry, kOldestDriver, cudaEnableDefault));
  TORCH_CHECK(entry != nullptr, "CUDA driver error: it has no ", name);
  return reinterpret_cast<Function*>(entry);
}

inline void check_driver(CUresult result, const char* function) {
  if (result == CUDA_SUCCESS) return;
  const char* cause = "unknown";
  driver_entry<decltype(cuGetErrorString)>("cuGetErrorString")(result, &cause);
  TORCH_CHECK(false, "CUDA driver error in ", function, ": ", cause ? cause : "unknown");
}

}  // namespace onmt::cuda
