#include "onmt/device/metered_allocator.h"

#include <c10/util/Exception.h>

#include <cstdlib>
#include <cstring>
#include <memory>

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
  void* from_system;  // What malloc gave; null in the arena.
};

}  // namespace

c10::DataPtr MeteredAllocator::allocate(std::size_t size) {
  if (size == 0) return {nullptr, device_};
  const auto bytes = static_cast<std::int64_t>((size + kAlignment - 1) / kAlignment * kAlignment);
  const std::size_t length = kAlignment + (device_.is_meta() ? 0 : bytes);
  // Threads queue for the lock, so the system is asked outside it.
  void* block = count_and_take(bytes, static_cast<std::int64_t>(length));
  void* from_system = nullptr;
  if (block == nullptr) {
    // glibc's aligned_alloc passes its per-thread caches by, and takes several times as long.
    std::size_t room = length + kAlignment;
    block = from_system = std::malloc(room);
    if (block == nullptr) {
      const std::scoped_lock lock(mutex_);
      live_ -= bytes;
      C10_THROW_ERROR(OutOfMemoryError, c10::str("the system refused ", bytes, " bytes"));
    }
    std::align(kAlignment, length, block, room);
  }
  void* data = new (block) Header{this, bytes, from_system} + 1;
  return {device_.is_meta() ? nullptr : data, data, &release, device_};
}

// Counts `bytes` as in use. Returns a block of `length` if the arena is the place for it.
void* MeteredAllocator::count_and_take(std::int64_t bytes, std::int64_t length) {
  const std::scoped_lock lock(mutex_);
  TORCH_CHECK_WITH(OutOfMemoryError, bytes <= limit_ - live_, "cannot allocate ", bytes,
                   " bytes with ", live_, " in use: the memory limit is ", limit_);
  live_ += bytes;
  peak_ = std::max(peak_, live_);
  void* block = length >= kSmallestArenaBlock ? arena_.allocate(length) : nullptr;
  if (block != nullptr) arena_.trim(limit_);
  return block;
}

void MeteredAllocator::release(void* data) {
  if (data == nullptr) return;
  Header* header = static_cast<Header*>(data) - 1;
  const auto [owner, bytes, from_system] = *header;
  std::free(from_system);
  const std::scoped_lock lock(owner->mutex_);
  owner->live_ -= bytes;
  if (from_system == nullptr) owner->arena_.release(header, kAlignment + bytes);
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
