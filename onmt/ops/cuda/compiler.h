#pragma once

#include <string>

// Compiles our kernels with NVRTC. Only a CUDA build has these, and they need no GPU.
namespace onmt::ops {

struct CompiledKernel {
  std::string symbol;
  std::string cubin;
  std::string log;  // What ptxas says of its registers; empty if it came from the cache.
};

// `kernel` is named as for Launcher, and `capability` is as in 86. Throws c10::Error.
CompiledKernel compile_kernel(const std::string& kernel, int capability);

// The same, through the user's cache folder, since a kernel takes up to a second to compile.
CompiledKernel compile_kernel_once(const std::string& kernel, int capability);

}  // namespace onmt::ops
