#include "onmt/translate/ensemble/kv_cache.h"

#include "onmt/device/transfer.h"
#include "onmt/translate/ensemble/ensemble_step.h"

namespace onmt {

KvCache::Rows::~Rows() {
  cache_.pool_.give_back(source_);
  for (const RowRun& run : target_) cache_.pool_.give_back(run);
}

bool KvCache::Rows::make_room(const Beam& beam, std::int64_t steps) {
  constexpr std::int64_t kStepsPerRun = 8;
  if (!target_.empty()) {
    const RowRun spare{next_row(beam),
                       target_.back().first + target_.back().count - next_row(beam)};
    if (spare.count >= steps * beam.options.beam_size) return true;
    target_.back().count -= spare.count;
    cache_.pool_.give_back(spare);
  }
  const auto run =
      cache_.take(std::min(kStepsPerRun, beam.limit - beam.steps) * beam.options.beam_size);
  if (!run) return false;
  target_.push_back(*run);
  first_step_ = beam.steps;
  return true;
}

KvCache::KvCache(const Ensemble& ensemble, std::int64_t most_bytes)
    : ensemble_(ensemble),
      most_rows_(std::min<std::int64_t>(most_bytes / ensemble.cache_bytes_per_row(),
                                        std::numeric_limits<StateId>::max())),
      by_model_(ensemble.models().size()) {}

void KvCache::grow_to(std::int64_t rows) {
  if (rows <= pool_.capacity() || pool_.capacity() == most_rows_) return;
  rows = std::min(std::max(rows, pool_.capacity() * 3 / 2), most_rows_);
  for (std::size_t index = 0; index < by_model_.size(); ++index)
    ensemble_.models()[index]->grow_cache(ensemble_.backend(), rows, by_model_[index]);
  pool_.grow_to(rows);
}

std::optional<RowRun> KvCache::take(std::int64_t count) {
  if (const std::optional<RowRun> run = pool_.take(count)) return run;
  grow_to(pool_.capacity() + count);
  return pool_.take(count);
}

std::unique_ptr<Sequence> KvCache::start(const Request& request) {
  const std::optional<RowRun> run = take(std::ssize(request.source));
  return run ? std::make_unique<Rows>(*this, request.source, *run) : nullptr;
}

void KvCache::prefill(std::span<Sequence* const> sequences) {
  // Enough to multiply at full speed, and few enough for the activations to stay in the caches.
  constexpr std::int64_t kTokensAtOnceOnCpu = 192;
  std::vector<Rows*> gathered;
  std::int64_t tokens = 0;
  for (Sequence* sequence : sequences) {
    auto* own = static_cast<Rows*>(sequence);
    if (own->is_encoded_) continue;
    gathered.push_back(own);
    tokens += own->source_.count;
    if (!ensemble_.backend().device.is_cpu() || tokens < kTokensAtOnceOnCpu) continue;
    encode(std::exchange(gathered, {}));
    tokens = 0;
  }
  if (!gathered.empty()) encode(gathered);
}

void KvCache::encode(std::span<Rows* const> sequences) {
  std::vector<TokenIds> sentences;
  std::vector<std::int64_t> rows;
  for (const Rows* own : sequences) {
    sentences.push_back(own->tokens_);
    for (std::int64_t row = 0; row < own->source_.count; ++row)
      rows.push_back(own->source_.first + row);
  }
  const ops::Backend& backend = ensemble_.backend();
  const PackedTokens packed = pack_sentences(sentences, backend.device);
  const Tensor cache_rows = upload(rows, backend.device);
  for (std::size_t index = 0; index < by_model_.size(); ++index)
    ensemble_.models()[index]->encode(*backend.kernels, packed, cache_rows, by_model_[index]);
  for (Rows* own : sequences) own->is_encoded_ = true;
}

std::unique_ptr<ModelStep> KvCache::step(std::span<const StepRow> rows, std::int64_t steps,
                                         bool whole_beams) {
  return make_ensemble_step(ensemble_, by_model_, rows, steps, whole_beams);
}

}  // namespace onmt
