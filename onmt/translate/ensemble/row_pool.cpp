#include "onmt/translate/ensemble/row_pool.h"

#include <algorithm>

namespace onmt {

void RowPool::grow_to(std::int64_t capacity) {
  give_back({capacity_, capacity - capacity_});
  capacity_ = capacity;
}

std::optional<RowRun> RowPool::take(std::int64_t count) {
  const auto found =
      std::ranges::find_if(free_, [&](const auto& run) { return run.second >= count; });
  if (found == free_.end()) return std::nullopt;
  const auto [first, available] = *found;
  free_.erase(found);
  if (available > count) free_[first + count] = available - count;
  return RowRun{first, count};
}

void RowPool::give_back(RowRun run) {
  if (run.count == 0) return;
  if (const auto after = free_.find(run.first + run.count); after != free_.end()) {
    run.count += after->second;
    free_.erase(after);
  }
  if (auto before = free_.lower_bound(run.first); before != free_.begin()) {
    --before;
    if (before->first + before->second == run.first) {
      before->second += run.count;
      return;
    }
  }
  free_[run.first] = run.count;
}

}  // namespace onmt
