#pragma once

#include <atomic>
#include <future>
#include <optional>

#include "onmt/data/bucket.h"

namespace onmt {

// Training batches, in an order that follows from the seed alone. While one bucket is handed out,
// other threads work on the next. Ranks that share that work must all take the same batches.
class TrainingStream {
 public:
  // The dataset must outlive the stream. Throws InputError if the cursor has a mismatch().
  TrainingStream(const Dataset& dataset, const TextModel& text, const StreamSettings& settings,
                 const std::optional<DataCursor>& resume = std::nullopt);
  ~TrainingStream();

  // Nothing once the limit in epochs is reached. Throws what the background thread threw.
  std::optional<Batch> next();

  // Just after the last batch that next() returned.
  const DataCursor& cursor() const { return cursor_; }
  double epochs() const;

  // Logs what became of each corpus's pairs, up to the end of the current bucket. This also
  // happens by itself at the end of an epoch.
  void log_accounts() const;

 private:
  void prefetch();
  bool take_bucket();
  void finish_bucket();

  DataCursor cursor_;
  BucketMaker maker_;
  bool has_other_ranks_;
  std::optional<Bucket> bucket_;
  std::size_t next_batch_ = 0;
  std::int64_t pairs_since_accounts_ = 0;
  std::atomic<bool> cancelled_ = false;
  std::future<Bucket> upcoming_;  // Last, so that its thread has ended before the rest goes.
};

}  // namespace onmt
