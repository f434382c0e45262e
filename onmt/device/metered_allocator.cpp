#include "onmt/device/metered_allocator.h"

#include <c10/util/Exception.h>

#include <cstdlib>
#include <cstring>

namespace onmt {
namespace {

constexpr std::int64_t kAlignment = 64;

// AddressSanitizer cannot see the edges of blocks inside an arena.
#if defined(ONMT_SANITIZED)
constexpr std::int64_t kSmallestArenaBlock = kUnlimited;
#else
constexpr std::int64_t kSmallestArenaBlock = 32 << 10;
#endif

// Stands just before a block's data.
struct alignas(kAlignment) Header {
  MeteredAllocator* owner;
  std::int64_t bytes;
};

}  // namespace

c10::DataPtr MeteredAllocator::allocate(std::size_t size) {
  if (size == 0) return {nullptr, device_};
  const auto bytes = static_cast<std::int64_t>((size + kAlignment - 1) / kAlignment * kAlignment);
  const std::scoped_lock lock(mutex_);
  TORCH_CHECK_WITH(OutOfMemoryError, bytes <= limit_ - live_, "cannot allocate ", bytes,
                   " bytes with ", live_, " in use: the memory limit is ", limit_);
  void* block = take_block(kAlignment + (device_.is_meta() ? 0 : bytes));
  TORCH_CHECK_WITH(OutOfMemoryError, block != nullptr, "the system refused ", bytes, " bytes");
  live_ += bytes;
  peak_ = std::max(peak_, live_);
  void* data = new (block) Header{this, bytes} + 1;
  return {device_.is_meta() ? nullptr : data, data, &release, device_};
}

void* MeteredAllocator::take_block(std::int64_t bytes) {
  void* block = bytes >= kSmallestArenaBlock ? arena_.allocate(bytes) : nullptr;
  if (block == nullptr) return std::aligned_alloc(kAlignment, bytes);
  arena_.trim(limit_);
  return block;
}

void MeteredAllocator::release(void* data) {
  if (data == nullptr) return;
  Header* header = static_cast<Header*>(data) - 1;
  MeteredAllocator& owner = *header->owner;
  const std::scoped_lock lock(owner.mutex_);
  owner.live_ -= header->bytes;
  if (owner.arena_.owns(header)) {
    owner.arena_.release(header, kAlignment + header->bytes);
  } else {
    std::free(header);
  }
}

void MeteredAllocator::copy_data(void* to, const void* from, std::size_t size) const {
  if (!device_.is_meta()) std::memcpy(to, from, size);
}

std::int64_t MeteredAllocator::live() const {
  const std::scoped_lock lock(mutex_);
  return live_;
}

std::int64_t MeteredAllocator::peak() const {
  const std::scoped_lock lock(mutex_);
  return peak_;
}

void MeteredAllocator::reset_peak() {
  const std::scoped_lock lock(mutex_);
  peak_ = live_;
}

void MeteredAllocator::set_limit(std::int64_t bytes) {
  const std::scoped_lock lock(mutex_);
  limit_ = bytes;
  arena_.trim(limit_);
}

std::int64_t MeteredAllocator::limit() const {
  const std::scoped_lock lock(mutex_);
  return limit_;
}

}  // namespace onmt
