#pragma once

#include <atomic>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "onmt/data/draw_queue.h"

namespace onmt {

struct StreamSettings {
  std::uint64_t seed = 0;

  // The most tokens, without special tokens, that the memory plan takes. Longer pairs are skipped.
  Sided<std::int64_t> longest = {std::numeric_limits<std::int64_t>::max(),
                                 std::numeric_limits<std::int64_t>::max()};

  // The stream ends after this many epochs. One is over when every corpus has been read through.
  std::optional<double> epochs;

  std::int64_t bucket_bytes = 128 << 20;

  Workers workers;  // They change the speed, and nothing else.
};

// The pairs that were sorted together, as batches in their final order.
struct Bucket {
  std::vector<Batch> batches;  // None once the data has ended.
  std::int64_t pairs = 0;
  std::vector<std::string> warnings;
  DataCursor end;
};

// Gathers the draws into buckets, one after another, and those into batches. A bucket depends only
// on the cursor at which it starts.
class BucketMaker {
 public:
  // The dataset must outlive the maker.
  BucketMaker(const Dataset& dataset, const TextModel& text, const StreamSettings& settings,
              const DataCursor& start);

  // Returns early if `cancelled` is set, and then neither the bucket nor the maker is of any use.
  Bucket next(const std::atomic<bool>& cancelled);

  // How many times the corpus that lags most has been read through. Any thread may ask.
  double epochs_at(const DataCursor& cursor) const;

 private:
  Drawn draw(Bucket& bucket);
  void note_drop(Draw draw, const Drawn& drawn, Bucket& bucket) const;
  [[noreturn]] void refuse_barren(const DataCursor& cursor) const;

  const Dataset& dataset_;
  StreamSettings settings_;
  BatchLimit limit_;
  DataCursor start_;  // Of the next bucket.
  DrawOrder order_;
  DrawPreparer preparer_;
  DrawQueue queue_;
};

}  // namespace onmt
