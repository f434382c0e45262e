#include "onmt/ops/cuda/launcher.h"

#ifdef ONMT_CUDA

#include <c10/cuda/CUDAGuard.h>

#include <mutex>
#include <unordered_map>

#include "onmt/device/cuda.h"
#include "onmt/device/cuda_driver.h"
#include "onmt/ops/cuda/compiler.h"

namespace onmt::ops {
namespace {

// Launches go to LibTorch's current stream, and so keep their order with its kernels.
class CudaLauncher final : public Launcher {
 public:
  explicit CudaLauncher(c10::Device device) : device_(device) {}
  CudaLauncher(const CudaLauncher&) = delete;
  CudaLauncher& operator=(const CudaLauncher&) = delete;

  void launch(const std::string& kernel, const LaunchGrid& grid,
              const void* arguments) const override {
    const c10::cuda::CUDAGuard on_device(device_);
    // The driver needs the device's context to be this thread's. LibTorch leaves that for later.
    C10_CUDA_CHECK(cudaSetDevice(device_.index()));
    void* parameters[] = {const_cast<void*>(arguments)};
    ONMT_CUDA_DRIVER(cuLaunchKernel, function(kernel, grid.shared_bytes), grid.blocks,
                     grid.blocks_y, 1, grid.threads, 1, 1, grid.shared_bytes,
                     c10::cuda::getCurrentCUDAStream(), parameters, nullptr);
  }

 private:
  // A kernel always asks for the same shared memory. Its module stays until the process ends.
  CUfunction function(const std::string& kernel, int shared_bytes) const {
    const std::scoped_lock lock(mutex_);
    if (const auto found = functions_.find(kernel); found != functions_.end()) return found->second;
    const CompiledKernel compiled = compile_kernel_once(kernel, cuda::capability(device_.index()));
    CUmodule module = nullptr;
    CUfunction loaded = nullptr;
    ONMT_CUDA_DRIVER(cuModuleLoadData, &module, compiled.cubin.data());
    ONMT_CUDA_DRIVER(cuModuleGetFunction, &loaded, module, compiled.symbol.c_str());
    ONMT_CUDA_DRIVER(cuFuncSetAttribute, loaded, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                     shared_bytes);
    return functions_[kernel] = loaded;
  }

  c10::Device device_;
  mutable std::mutex mutex_;
  mutable std::unordered_map<std::string, CUfunction> functions_;
};

}  // namespace

std::shared_ptr<const Launcher> cuda_launcher(c10::Device device) {
  static std::mutex mutex;
  static std::unordered_map<c10::Device, std::shared_ptr<const Launcher>> launchers;
  const std::scoped_lock lock(mutex);
  std::shared_ptr<const Launcher>& launcher = launchers[device];
  if (!launcher) launcher = std::make_shared<CudaLauncher>(device);
  return launcher;
}

}  // namespace onmt::ops

#else

#include <stdexcept>

std::shared_ptr<const onmt::ops::Launcher> onmt::ops::cuda_launcher(c10::Device /*device*/) {
  throw std::logic_error("this build has no CUDA");
}

#endif
