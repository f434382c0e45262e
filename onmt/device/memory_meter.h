#pragma once

#include <c10/core/Device.h>

#include <cstdint>
#include <limits>

namespace onmt {

inline constexpr std::int64_t kUnlimited = std::numeric_limits<std::int64_t>::max();

// Counts and caps the bytes that tensors hold on one device.
class MemoryMeter {
 public:
  virtual ~MemoryMeter() = default;

  virtual std::int64_t live() const = 0;
  virtual std::int64_t peak() const = 0;
  virtual void reset_peak() = 0;

  // An allocation past the limit throws c10::OutOfMemoryError. Cached memory is given up first.
  virtual void set_limit(std::int64_t bytes) = 0;
  virtual std::int64_t limit() const = 0;
};

// Replaces LibTorch's allocators for the CPU and Meta, for good. Earlier tensors are not counted.
void install_memory_meters();

// For a device other than a GPU, the meters must have been installed.
MemoryMeter& memory_meter(c10::Device device);

// Lowers a meter's limit for a scope.
class ScopedLimit {
 public:
  ScopedLimit(MemoryMeter& meter, std::int64_t bytes) : meter_(meter), previous_(meter.limit()) {
    meter.set_limit(std::min(bytes, previous_));
  }
  ~ScopedLimit() { meter_.set_limit(previous_); }
  ScopedLimit(const ScopedLimit&) = delete;
  ScopedLimit& operator=(const ScopedLimit&) = delete;

 private:
  MemoryMeter& meter_;
  std::int64_t previous_;
};

}  // namespace onmt
