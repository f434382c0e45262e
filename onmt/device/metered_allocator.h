#pragma once

#include <c10/core/Allocator.h>

#include <mutex>

#include "onmt/device/arena.h"
#include "onmt/device/memory_meter.h"

namespace onmt {

// Backs a device's tensors with host memory, and counts them. For the Meta device it only counts,
// which is what turns a run on shapes alone into a memory plan. Tensors may outlive everything
// else, so an installed allocator is never destroyed.
class MeteredAllocator final : public c10::Allocator, public MemoryMeter {
 public:
  explicit MeteredAllocator(c10::Device device) : device_(device) {}

  c10::DataPtr allocate(std::size_t size) override;
  void copy_data(void* to, const void* from, std::size_t size) const override;

  std::int64_t live() const override;
  std::int64_t peak() const override;
  void reset_peak() override;
  void set_limit(std::int64_t bytes) override;
  std::int64_t limit() const override;

  // For code inside LibTorch that frees by address alone.
  c10::DeleterFnPtr raw_deleter() const override { return &release; }

 private:
  static void release(void* data);
  void* count_and_take(std::int64_t bytes, std::int64_t length);

  c10::Device device_;
  mutable std::mutex mutex_;
  Arena arena_;
  std::int64_t live_ = 0;
  std::int64_t peak_ = 0;
  std::int64_t limit_ = kUnlimited;
};

}  // namespace onmt
