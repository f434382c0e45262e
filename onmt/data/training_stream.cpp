#include "onmt/data/training_stream.h"

#include <cmath>

#include "onmt/base/log.h"

namespace onmt {
namespace {

// The epochs of a tiny corpus would flood the log, so later ones are reported in groups.
constexpr double kEpochsAlwaysReported = 10;
constexpr std::int64_t kPairsBetweenReports = 10'000;

DataCursor starting_cursor(const Dataset& dataset, const std::optional<DataCursor>& resume) {
  if (!resume) return DataCursor::at_start(dataset);
  if (const std::optional<std::string> change = resume->mismatch(dataset)) {
    throw InputError("cannot resume, since " + *change +
                     "; restore the data, or start a new run with train_from");
  }
  return *resume;
}

}  // namespace

TrainingStream::TrainingStream(const Dataset& dataset, const TextModel& text,
                               const StreamSettings& settings,
                               const std::optional<DataCursor>& resume)
    : cursor_(starting_cursor(dataset, resume)),
      maker_(dataset, text, settings, cursor_),
      has_other_ranks_(settings.workers.ranks > 1) {
  prefetch();
}

TrainingStream::~TrainingStream() { cancelled_ = true; }

std::optional<Batch> TrainingStream::next() {
  if (!bucket_ && !take_bucket()) return std::nullopt;
  Batch batch = std::move(bucket_->batches[next_batch_++]);
  cursor_.pairs_consumed += std::ssize(batch);
  if (next_batch_ == bucket_->batches.size()) finish_bucket();
  return batch;
}

double TrainingStream::epochs() const {
  const double start = maker_.epochs_at(cursor_);
  if (!bucket_) return start;
  const double share = static_cast<double>(cursor_.pairs_consumed) / bucket_->pairs;
  return std::lerp(start, maker_.epochs_at(bucket_->end), share);
}

void TrainingStream::log_accounts() const {
  const DataCursor& read = bucket_ ? bucket_->end : cursor_;
  for (const DataCursor::Position& position : read.positions) {
    log::info("Corpus {} up to epoch {:.2f}: {}", position.corpus, maker_.epochs_at(read),
              position.tally.str());
  }
}

// Ranks talk to each other on the caller's thread only, so with several the bucket waits for it.
void TrainingStream::prefetch() {
  upcoming_ = std::async(has_other_ranks_ ? std::launch::deferred : std::launch::async,
                         [this] { return maker_.next(cancelled_); });
}

bool TrainingStream::take_bucket() {
  while (!bucket_ && upcoming_.valid()) {
    bucket_ = upcoming_.get();
    for (const std::string& warning : bucket_->warnings) log::warning("{}", warning);
    if (!bucket_->batches.empty()) prefetch();

    // Counting pairs rather than batches keeps the place even if the batch size has changed.
    std::int64_t passed = 0;
    for (next_batch_ = 0; next_batch_ < bucket_->batches.size(); ++next_batch_) {
      if (passed >= cursor_.pairs_consumed) break;
      passed += std::ssize(bucket_->batches[next_batch_]);
    }
    cursor_.pairs_consumed = passed;
    if (next_batch_ == bucket_->batches.size()) finish_bucket();
  }
  return bucket_.has_value();
}

void TrainingStream::finish_bucket() {
  const double before = maker_.epochs_at(cursor_);
  cursor_ = std::move(bucket_->end);
  pairs_since_accounts_ += bucket_->pairs;
  bucket_.reset();

  const double whole_epochs = std::floor(epochs());
  if (whole_epochs > before &&
      (whole_epochs <= kEpochsAlwaysReported || pairs_since_accounts_ >= kPairsBetweenReports)) {
    log_accounts();
    pairs_since_accounts_ = 0;
  }
}

}  // namespace onmt
