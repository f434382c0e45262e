#include "onmt/device/arena.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "onmt/base/host.h"

namespace onmt {

// Not before the first block, since under `ulimit -v` an unused arena would crowd out the others.
void Arena::reserve() {
  has_reserved_ = true;
  // Addresses cost nothing, and with plenty of them fragmentation cannot fail an allocation.
  std::int64_t wanted = 4 * sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  if (const auto addresses = host::free_addresses()) wanted = std::min(wanted, *addresses / 4);
  wanted -= wanted % kGranule;
  void* range = mmap(nullptr, wanted, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (range == MAP_FAILED) return;  // An empty arena: its caller falls back on malloc.
  madvise(range, wanted, MADV_HUGEPAGE);
  base_ = static_cast<std::byte*>(range);
  capacity_ = wanted;
  free_[0] = capacity_;
}

Arena::~Arena() {
  if (base_ != nullptr) munmap(base_, capacity_);
}

void* Arena::allocate(std::int64_t bytes) {
  if (!has_reserved_) reserve();
  const auto range = std::ranges::find_if(free_, [&](auto& free) { return free.second >= bytes; });
  if (range == free_.end()) return nullptr;
  const auto [offset, length] = *range;
  free_.erase(range);
  if (length > bytes) free_[offset + bytes] = length - bytes;
  count_block(offset, bytes, +1);
  return base_ + offset;
}

void Arena::release(void* block, std::int64_t bytes) {
  const std::int64_t offset = static_cast<std::byte*>(block) - base_;
  count_block(offset, bytes, -1);
  const auto range = free_.emplace(offset, bytes).first;
  if (const auto after = free_.find(offset + bytes); after != free_.end()) {
    range->second += after->second;
    free_.erase(after);
  }
  if (range == free_.begin()) return;
  if (const auto before = std::prev(range); before->first + before->second == offset) {
    before->second += range->second;
    free_.erase(range);
  }
}

void Arena::trim(std::int64_t ceiling) {
  for (std::int64_t index = std::ssize(granules_) - 1; index >= 0 && resident_ > ceiling; --index) {
    Granule& granule = granules_[index];
    if (granule.blocks > 0 || !granule.resident) continue;
    madvise(base_ + index * kGranule, kGranule, MADV_DONTNEED);
    granule.resident = false;
    resident_ -= kGranule;
  }
}

void Arena::count_block(std::int64_t offset, std::int64_t bytes, int change) {
  const std::int64_t last = (offset + bytes - 1) / kGranule;
  if (last >= std::ssize(granules_)) granules_.resize(last + 1);
  for (std::int64_t index = offset / kGranule; index <= last; ++index) {
    Granule& granule = granules_[index];
    granule.blocks += change;
    if (!granule.resident) resident_ += kGranule;
    granule.resident = true;
  }
}

}  // namespace onmt
