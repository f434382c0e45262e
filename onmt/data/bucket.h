#pragma once

#include <atomic>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "onmt/data/cursor.h"
#include "onmt/data/pair_reader.h"
#include "onmt/text/text_model.h"

namespace onmt {

struct StreamSettings {
  std::uint64_t seed = 0;

  // The most tokens, without markers, that the memory plan takes. Longer pairs are skipped.
  Sided<std::int64_t> longest = {std::numeric_limits<std::int64_t>::max(),
                                 std::numeric_limits<std::int64_t>::max()};

  // The stream ends after this many epochs. One is over when every corpus has been read through.
  std::optional<double> epochs;

  std::int64_t bucket_bytes = 128 << 20;
};

// The pairs that were sorted together, as batches in their final order.
struct Bucket {
  std::vector<Batch> batches;  // None once the data has ended.
  std::int64_t pairs = 0;
  std::vector<std::string> warnings;
  DataCursor end;
};

// Shuffles, mixes, transforms and batches. A bucket depends only on the cursor at which it starts.
class BucketMaker {
 public:
  // The dataset must outlive the maker.
  BucketMaker(const Dataset& dataset, const TextModel& text, const StreamSettings& settings);

  // Returns early, with a bucket fit for nothing, if `cancelled` is set.
  Bucket make(const DataCursor& start, const std::atomic<bool>& cancelled) const;

  // How many times the corpus that lags most has been read through.
  double epochs_at(const DataCursor& cursor) const;

 private:
  std::size_t choose_corpus(DataCursor& cursor) const;
  std::optional<Pair> draw(Bucket& bucket) const;
  [[noreturn]] void refuse_barren(const DataCursor& cursor) const;

  const Dataset& dataset_;
  StreamSettings settings_;
  BatchLimit limit_;
  Sided<Vocabulary> vocabularies_;
  std::vector<PairReader> readers_;
  double total_weight_ = 0;
};

}  // namespace onmt
