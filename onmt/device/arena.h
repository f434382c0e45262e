#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <vector>

namespace onmt {

// Host memory for large tensors, carved from one reserved range of addresses.
//
// Packed batches all differ in size, so free lists by size would hoard memory, and returning each
// block to the system costs a third of a step in page faults. The arena hands out the lowest free
// range that fits, which keeps reusing the same pages. Not thread-safe.
class Arena {
 public:
  static constexpr std::int64_t kGranule = 2 << 20;  // One huge page.

  Arena() = default;
  ~Arena();
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;

  // Null if no free range is large enough. Sizes are multiples of 64.
  void* allocate(std::int64_t bytes);
  void release(void* block, std::int64_t bytes);

  // Bytes that the arena may hold in RAM, in use or cached.
  std::int64_t resident() const { return resident_; }

  // Returns unused granules to the system until at most `ceiling` bytes are resident.
  void trim(std::int64_t ceiling);

 private:
  struct Granule {
    std::int32_t blocks = 0;
    bool resident = false;
  };

  void reserve();
  void count_block(std::int64_t offset, std::int64_t bytes, int change);

  bool has_reserved_ = false;
  std::byte* base_ = nullptr;
  std::int64_t capacity_ = 0;
  std::int64_t resident_ = 0;
  std::map<std::int64_t, std::int64_t> free_;  // Offset to length; neighbours are merged.
  std::vector<Granule> granules_;
};

}  // namespace onmt
