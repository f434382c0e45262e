#include "onmt/translate/decoder.h"

#include <ATen/ATen.h>

#include "onmt/device/transfer.h"

namespace onmt {
namespace {

// Target rows are taken for this many steps at a time.
constexpr std::int64_t kStepsPerRun = 8;

// Enough to multiply at full speed, and few enough for the activations to stay in the caches.
constexpr std::int64_t kTokensEncodedOnCpu = 192;

// The rest is for the activations. A job that runs alone needs so few that its cache may take all.
std::int64_t cache_bytes(const Decoder::Limits& limits) {
  return limits.most_jobs == 1 ? limits.memory : limits.memory / 3 * 2;
}

// These two settings apply to the logits of a whole step.
bool can_share_a_step(const SearchRules& a, const SearchRules& b) {
  return a.removed == b.removed && a.options.avg_raw_probs == b.options.avg_raw_probs;
}

}  // namespace

Decoder::Decoder(const Ensemble& ensemble, const Limits& limits)
    : ensemble_(ensemble),
      limits_(limits),
      cache_(ensemble, cache_bytes(limits) / ensemble.cache_bytes_per_row()) {}

std::int64_t Decoder::hypotheses() const {
  std::int64_t count = 0;
  for (const Slot& slot : slots_) count += slot.beam();
  return count;
}

bool Decoder::has_room_for(const Job& job, const Footprint& footprint) const {
  const std::int64_t count = size() + 1;
  const std::int64_t longest = std::max(longest_source_, std::ssize(job.request.source));
  const std::int64_t batch = limits_.batch.type == BatchType::sents ? count : count * longest;
  const std::int64_t activations =
      std::max(load_.encoding + footprint.encoding, load_.step + footprint.step);
  return count <= limits_.most_jobs && batch <= limits_.batch.size &&
         load_.expected_cache + footprint.expected_cache <= cache_bytes(limits_) &&
         activations <= limits_.memory - cache_bytes(limits_) &&
         can_share_a_step(*job.rules, slots_.front().rules());
}

bool Decoder::add(Job& job) {
  const Footprint footprint = Footprint::of(job, ensemble_);
  if (!slots_.empty() && !has_room_for(job, footprint)) {
    size_when_full_ = size();
    return false;
  }
  size_when_full_ = std::numeric_limits<std::int64_t>::max();
  load_.expected_cache += footprint.expected_cache;
  load_.encoding += footprint.encoding;
  load_.step += footprint.step;
  longest_source_ = std::max(longest_source_, std::ssize(job.request.source));
  slots_.emplace_back(std::move(job));
  return true;
}

Job Decoder::remove(Slots::iterator slot) {
  cache_.give_back(slot->source);
  for (const RowRun& run : slot->target) cache_.give_back(run);
  const Footprint footprint = Footprint::of(slot->job, ensemble_);
  load_.expected_cache -= footprint.expected_cache;
  load_.step -= footprint.step;
  Job job = std::move(slot->job);
  slots_.erase(slot);
  return job;
}

// Its search starts again later, and comes to the same result.
void Decoder::evict_newest() {
  TORCH_CHECK_WITH(OutOfMemoryError, size() > 1, "the decoder's cache cannot hold one sentence");
  evicted_.insert(evicted_.begin(), remove(std::prev(slots_.end())))->was_evicted = true;
  size_when_full_ = size();
}

void Decoder::encode_new_jobs() {
  if (std::exchange(load_.encoding, 0) == 0) return;
  // Growing copies the cache, and for a moment needs room for both. So it starts large enough.
  if (limits_.most_jobs == 1) cache_.clear();
  const Footprint first = Footprint::of(slots_.front().job, ensemble_);
  const bool needs_all_at_once = limits_.most_jobs == 1 && first.most_cache <= limits_.memory;
  const std::int64_t bytes = needs_all_at_once ? first.most_cache : load_.expected_cache;
  cache_.reserve(bytes / ensemble_.cache_bytes_per_row());

  std::vector<TokenIds> sentences;
  std::vector<std::int64_t> rows;
  const auto encode_gathered = [&] {
    if (!sentences.empty()) encode(std::exchange(sentences, {}), std::exchange(rows, {}));
  };
  longest_source_ = 0;
  for (auto slot = slots_.begin(); slot != slots_.end(); ++slot) {
    const TokenIds& source = slot->job.request.source;
    longest_source_ = std::max(longest_source_, std::ssize(source));
    if (slot->source.count > 0) continue;
    const std::optional<RowRun> run = cache_.take(std::ssize(source));
    if (!run) {
      for (auto count = std::distance(slot, slots_.end()); count > 0; --count) evict_newest();
      break;
    }
    slot->source = *run;
    sentences.push_back(source);
    for (std::int64_t row = 0; row < run->count; ++row) rows.push_back(run->first + row);
    if (ensemble_.backend.device.is_cpu() && std::ssize(rows) >= kTokensEncodedOnCpu)
      encode_gathered();
  }
  encode_gathered();
}

void Decoder::encode(const std::vector<TokenIds>& sentences,
                     const std::vector<std::int64_t>& rows) {
  const PackedTokens packed = pack_sentences(sentences, ensemble_.backend.device);
  const Tensor cache_rows = upload(rows, ensemble_.backend.device);
  for (std::size_t index = 0; index < ensemble_.models.size(); ++index) {
    ensemble_.models[index]->encode(*ensemble_.backend.kernels, packed, cache_rows,
                                    cache_.of_model(index));
  }
}

// Sees to it that the slot's spare rows suffice for `steps` steps. False if the cache is full.
bool Decoder::find_rows(Slot& slot, std::int64_t steps) {
  if (slot.spare.count >= steps * slot.beam()) return true;
  if (!slot.target.empty()) slot.target.back().count -= slot.spare.count;
  cache_.give_back(std::exchange(slot.spare, {}));
  const std::int64_t steps_left = slot.search.step_limit() - slot.search.steps();
  const std::optional<RowRun> run = cache_.take(std::min(kStepsPerRun, steps_left) * slot.beam());
  if (run) slot.target.push_back(slot.spare = *run);
  return run.has_value();
}

void Decoder::end_jobs() {
  for (auto next = slots_.begin(); next != slots_.end();) {
    const auto slot = next++;
    JobResult result{.error = slot->error};
    if (!result.error && slot->search.done()) {
      result.hypotheses = std::move(slot->search).results();
    } else if (!result.error && slot->job.stop.stop_requested()) {
      result.error = std::make_exception_ptr(Cancelled());
    } else if (!result.error) {
      continue;
    }
    remove(slot).on_end(std::move(result));
  }
}

std::vector<Job> Decoder::step() {
  // The other activations are only estimated, so they refuse no job that runs alone.
  const std::int64_t logits = hypotheses() * slots_.front().rules().vocabulary *
                              static_cast<std::int64_t>(c10::elementSize(ensemble_.backend.dtype));
  TORCH_CHECK_WITH(OutOfMemoryError, logits <= limits_.memory, "a step's logits do not fit");
  encode_new_jobs();
  const std::int64_t steps = steps_on_device(ensemble_, slots_);
  // The oldest job always goes on, so the work cannot go round in circles.
  const auto has_rows = [&](Slot& slot) {
    return find_rows(slot, std::max<std::int64_t>(steps, 1));
  };
  while (!std::ranges::all_of(slots_, has_rows)) evict_newest();
  if (steps > 0) {
    step_on_device(ensemble_, cache_, slots_, steps);
  } else {
    step_on_host(ensemble_, cache_, slots_);
  }
  end_jobs();
  return std::exchange(evicted_, {});
}

std::vector<Job> Decoder::take_jobs() {
  std::vector<Job> jobs;
  for (Slot& slot : slots_) jobs.push_back(std::move(slot.job));
  slots_.clear();
  std::ranges::move(evicted_, std::back_inserter(jobs));
  evicted_.clear();
  return jobs;
}

}  // namespace onmt
