#include "onmt/ops/backend.h"

#include "onmt/device/cuda.h"
#include "onmt/device/memory_meter.h"
#include "onmt/ops/cpu/cpu_kernels.h"
#include "onmt/ops/cuda/cuda_kernels.h"
#include "onmt/ops/meta.h"

namespace onmt::ops {

Backend Backend::rehearsal() const {
  register_meta_kernels();
  return {at::kMeta, dtype, shape_kernels, shape_kernels};
}

Backend make_backend(at::Device device, at::ScalarType dtype, bool present) {
  memory_meter(present ? device : at::kCPU);  // Counting starts before the first tensor.
  if (device.is_cpu()) {
    return {device, dtype, std::make_shared<CpuKernels>(),
            std::make_shared<CpuKernels>(/*shapes_only=*/true)};
  }
  // A card that is only planned for is taken to be an Ampere or newer.
  const int capability = present && device.is_cuda() ? cuda::capability(device.index()) : 80;
  const Fusions offered = Fusions::offered(dtype, capability);
  const auto kernels =
      std::make_shared<CudaKernels>(present ? offered.checked_on(device, dtype) : offered);
  return {device, dtype, kernels, kernels};
}

}  // namespace onmt::ops
