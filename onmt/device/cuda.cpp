#include "onmt/device/cuda.h"

#ifdef ONMT_CUDA

#include <ATen/Context.h>
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAException.h>
#include <c10/cuda/CUDAFunctions.h>
#include <c10/cuda/CUDAGuard.h>

#include <map>
#include <mutex>

#include "onmt/device/cuda_driver.h"

namespace onmt::cuda {
namespace {

namespace allocator = c10::cuda::CUDACachingAllocator;

cudaDeviceProp properties(int index) {
  cudaDeviceProp card{};
  C10_CUDA_CHECK(cudaGetDeviceProperties(&card, index));
  return card;
}

class CudaMeter final : public MemoryMeter {
 public:
  explicit CudaMeter(int index)
      : index_(static_cast<c10::DeviceIndex>(index)),
        total_(static_cast<double>(properties(index).totalGlobalMem)) {
    at::globalContext().lazyInitDevice(c10::kCUDA);
  }

  std::int64_t live() const override { return allocated().current; }
  std::int64_t peak() const override { return allocated().peak; }
  void reset_peak() override { allocator::resetPeakStats(index_); }
  std::int64_t limit() const override { return limit_; }

  // LibTorch checks the fraction only when it asks the driver for more, so a cache that is already
  // past the new limit must go.
  void set_limit(std::int64_t bytes) override {
    if (bytes < allocator::getDeviceStats(index_).reserved_bytes[kAllPools].current) {
      allocator::emptyCache();
    }
    allocator::setMemoryFraction(std::min(1.0, static_cast<double>(bytes) / total_), index_);
    limit_ = bytes;
  }

 private:
  static constexpr auto kAllPools =
      static_cast<std::size_t>(c10::CachingAllocator::StatType::AGGREGATE);

  c10::CachingAllocator::Stat allocated() const {
    return allocator::getDeviceStats(index_).allocated_bytes[kAllPools];
  }

  c10::DeviceIndex index_;
  double total_;
  std::int64_t limit_ = kUnlimited;
};

}  // namespace

bool is_built() { return true; }

int device_count() { return c10::cuda::device_count(); }

int driver_release() {
  int release = 0;
  // Not through C10_CUDA_CHECK, which itself throws where the driver is missing or too old.
  return cudaDriverGetVersion(&release) == cudaSuccess ? release : 0;
}

int built_release() { return CUDART_VERSION; }

int capability(int index) {
  const cudaDeviceProp card = properties(index);
  return card.major * 10 + card.minor;
}

Card describe(int index) {
  const cudaDeviceProp card = properties(index);
  const c10::cuda::CUDAGuard on_card(static_cast<c10::DeviceIndex>(index));
  std::size_t free = 0;
  std::size_t total = 0;
  C10_CUDA_CHECK(cudaMemGetInfo(&free, &total));
  return {card.name, static_cast<std::int64_t>(free)};
}

void make_current(int index) { c10::cuda::set_device(static_cast<c10::DeviceIndex>(index)); }

bool can_grow_segments(int index) {
  int supported = 0;
  ONMT_CUDA_DRIVER(cuDeviceGetAttribute, &supported,
                   CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED, index);
  return supported != 0;
}

MemoryMeter& meter(int index) {
  static std::mutex mutex;
  static std::map<int, CudaMeter> meters;
  const std::scoped_lock lock(mutex);
  return meters.try_emplace(index, index).first->second;
}

}  // namespace onmt::cuda

#else

#include <stdexcept>

namespace onmt::cuda {

bool is_built() { return false; }
int device_count() { return 0; }
int driver_release() { return 0; }
int built_release() { return 0; }
int capability(int /*index*/) { throw std::logic_error("this build has no CUDA"); }
Card describe(int /*index*/) { throw std::logic_error("this build has no CUDA"); }
void make_current(int /*index*/) { throw std::logic_error("this build has no CUDA"); }
bool can_grow_segments(int /*index*/) { return false; }
MemoryMeter& meter(int /*index*/) { throw std::logic_error("this build has no CUDA"); }

}  // namespace onmt::cuda

#endif
