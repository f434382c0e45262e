#include "onmt/ops/backend.h"

#include "onmt/device/cuda.h"
#include "onmt/ops/cpu/cpu_kernels.h"
#include "onmt/ops/cuda/cuda_kernels.h"
#include "onmt/ops/meta.h"

namespace onmt::ops {

Backend Backend::rehearsal() const {
  register_meta_kernels();
  return {at::kMeta, dtype, shape_kernels, shape_kernels};
}

Backend Backend::with(const Fusions& others) const {
  const auto fused = std::make_shared<CudaKernels>(others, launcher);
  return {device, dtype, fused, fused, others, launcher};
}

Backend make_backend(at::Device device, at::ScalarType dtype, const DeviceOptions& options) {
  const bool present = is_present(device);
  if (device.is_cpu()) {
    return {device, dtype, std::make_shared<CpuKernels>(),
            std::make_shared<CpuKernels>(/*shapes_only=*/true)};
  }
  Backend gpu{device, dtype};
  int capability = 80;  // A card that is only planned for is taken to be an Ampere or newer.
  if (present && device.is_cuda()) {
    capability = cuda::capability(device.index());
    gpu.launcher = cuda_launcher(device);
  }
  Fusions fusions = Fusions::offered(dtype, capability);
  for (int index = 0; index < kFusionCount; ++index) {
    if (!options.allows(Fusion(index))) fusions.set(Fusion(index), false);
  }
  return gpu.with(fusions);
}

}  // namespace onmt::ops
