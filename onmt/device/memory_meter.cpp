#include "onmt/device/memory_meter.h"

#include <mutex>

#include "onmt/device/cuda.h"
#include "onmt/device/metered_allocator.h"

namespace onmt {

void install_memory_meters() {
  static std::once_flag installed;
  std::call_once(installed, [] {
    for (const c10::DeviceType type : {c10::kCPU, c10::kMeta}) {
      c10::SetAllocator(type, new MeteredAllocator(type), /*priority=*/1);
    }
  });
}

MemoryMeter& memory_meter(c10::Device device) {
  if (device.is_cuda()) return cuda::meter(device.index());
  return dynamic_cast<MemoryMeter&>(*c10::GetAllocator(device.type()));
}

}  // namespace onmt
