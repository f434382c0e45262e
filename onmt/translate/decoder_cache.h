#pragma once

#include "onmt/translate/ensemble.h"
#include "onmt/translate/row_pool.h"

namespace onmt {

// The keys and values of a decoder's sentences. Source and target tokens draw on one pool of rows,
// as they need them, and a row means the same token in every layer and model. A row keeps its
// number until it is given back.
class DecoderCache {
 public:
  // Nothing is allocated yet. The ensemble must outlive the cache.
  DecoderCache(const Ensemble& ensemble, std::int64_t most_rows);

  std::int64_t most_rows() const { return most_rows_; }
  const KeyValueCache& of_model(std::size_t index) const { return by_model_[index]; }

  // Grows to at least this many rows, or to the most.
  void reserve(std::int64_t rows);

  // Frees it all. No row may be in use.
  void clear();

  // Grows if it must. Nothing if even that makes no room.
  std::optional<RowRun> take(std::int64_t count);
  void give_back(RowRun run) { pool_.give_back(run); }

 private:
  const Ensemble& ensemble_;
  std::int64_t most_rows_;
  RowPool pool_;
  std::vector<KeyValueCache> by_model_;
};

}  // namespace onmt
