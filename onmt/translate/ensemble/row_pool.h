#pragma once

#include <cstdint>
#include <map>
#include <optional>

namespace onmt {

// Neighbouring rows of the decoder's cache.
struct RowRun {
  std::int64_t first = 0;
  std::int64_t count = 0;
};

// The free list of cache rows. It hands out the lowest run that fits, so that a CPU never touches
// the memory of rows that are not needed.
class RowPool {
 public:
  std::int64_t capacity() const { return capacity_; }
  void grow_to(std::int64_t capacity);

  std::optional<RowRun> take(std::int64_t count);
  void give_back(RowRun run);

 private:
  std::int64_t capacity_ = 0;
  std::map<std::int64_t, std::int64_t> free_;  // First row to count; neighbours are merged.
};

}  // namespace onmt
