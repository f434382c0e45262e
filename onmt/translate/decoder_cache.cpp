#include "onmt/translate/decoder_cache.h"

namespace onmt {

DecoderCache::DecoderCache(const Ensemble& ensemble, std::int64_t most_rows)
    : ensemble_(ensemble),
      most_rows_(std::min<std::int64_t>(most_rows, std::numeric_limits<std::int32_t>::max())),
      by_model_(ensemble.models.size()) {}

void DecoderCache::reserve(std::int64_t rows) {
  if (rows <= pool_.capacity() || pool_.capacity() == most_rows_) return;
  rows = std::min(std::max(rows, pool_.capacity() * 3 / 2), most_rows_);
  for (std::size_t index = 0; index < by_model_.size(); ++index) {
    ensemble_.models[index]->grow_cache(ensemble_.backend, rows, by_model_[index]);
  }
  pool_.grow_to(rows);
}

void DecoderCache::clear() {
  pool_ = {};
  for (KeyValueCache& cache : by_model_) cache.clear();
}

std::optional<RowRun> DecoderCache::take(std::int64_t count) {
  if (const std::optional<RowRun> run = pool_.take(count)) return run;
  reserve(pool_.capacity() + count);
  return pool_.take(count);
}

}  // namespace onmt
