#pragma once

#include <c10/core/Device.h>

#include <memory>
#include <string>

namespace onmt::ops {

// A launch's geometry.
struct LaunchGrid {
  std::int64_t blocks = 1;
  std::int64_t blocks_y = 1;
  std::int64_t threads = 0;  // In a block: whole warps.
  int shared_bytes = 0;
};

// Runs the kernels of kernels/ on one device. Tests put an emulator in its place.
class Launcher {
 public:
  virtual ~Launcher() = default;

  // `kernel` is spelt as in C++, like "attend<Bf16, 64>", and `arguments` is its one argument.
  // Throws c10::Error if the kernel cannot be compiled or started.
  virtual void launch(const std::string& kernel, const LaunchGrid& grid,
                      const void* arguments) const = 0;
};

// Compiles each kernel when it is first launched. Only a CUDA build has it.
std::shared_ptr<const Launcher> cuda_launcher(c10::Device device);

}  // namespace onmt::ops
