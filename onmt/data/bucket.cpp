#include "onmt/data/bucket.h"

#include <fmt/format.h>

#include <cmath>
#include <utility>

#include "onmt/data/permutation.h"

namespace onmt {
namespace {

// A bucket closes at the end of an epoch. But a corpus too small for this many batches is repeated
// until it fills them, lest every batch be a remainder.
constexpr std::int64_t kFewestBatches = 16;

// Buckets start at this size and double up to bucket_size, so that training starts soon.
constexpr double kFirstBucketPairs = 32768;

// Dropped pairs that are named in the log, for each corpus and reason.
constexpr std::int64_t kMostNamed = 20;

}  // namespace

BucketMaker::BucketMaker(const Dataset& dataset, const TextModel& text,
                         const StreamSettings& settings, const DataCursor& start)
    : dataset_(dataset),
      settings_(settings),
      limit_{dataset.options.batch_type, dataset.options.batch_size,
             dataset.options.batch_size_multiple},
      start_{.positions = start.positions, .bucket = start.bucket},
      order_(dataset, start),
      preparer_(dataset, text, settings.seed, settings.longest),
      queue_(preparer_, order_, settings.workers) {}

double BucketMaker::epochs_at(const DataCursor& cursor) const {
  double epochs = INFINITY;
  for (std::size_t i = 0; i < dataset_.training.size(); ++i) {
    const auto read = static_cast<double>(cursor.positions[i].tally.read());
    epochs = std::min(epochs, read / static_cast<double>(dataset_.training[i].size()));
  }
  return epochs;
}

Bucket BucketMaker::next(const std::atomic<bool>& cancelled) {
  Bucket bucket{.end = start_};
  std::vector<Pair> pairs;
  std::int64_t bytes = 0;
  std::int64_t cost = 0;
  const double most_pairs =
      std::min<double>(dataset_.options.bucket_size, kFirstBucketPairs * std::exp2(start_.bucket));
  const double first_epoch = epochs_at(start_);
  const double last_epoch = settings_.epochs.value_or(INFINITY);
  for (double epochs = first_epoch; epochs < last_epoch;) {
    if (cancelled.load(std::memory_order_relaxed)) return bucket;
    if (Drawn drawn = draw(bucket); !drawn.drop) {
      bytes += drawn.bytes;
      cost += limit_.cost(drawn.pair);
      pairs.push_back(std::move(drawn.pair));
    }
    const double before = std::exchange(epochs, epochs_at(bucket.end));
    const bool found_nothing_ever = first_epoch == 0 && epochs >= last_epoch;
    if (pairs.empty() && (epochs >= std::ceil(first_epoch) + 1 || found_nothing_ever)) {
      refuse_barren(bucket.end);
    }
    const double cost_with_whole_epoch = cost / std::min(epochs - first_epoch, 1.0);
    const bool closes_epoch =
        std::floor(epochs) > before && cost_with_whole_epoch >= kFewestBatches * limit_.size;
    if (std::ssize(pairs) >= most_pairs || bytes >= settings_.bucket_bytes || closes_epoch) {
      break;
    }
  }

  for (std::size_t i = 0; i < bucket.end.positions.size(); ++i) {
    bucket.end.positions[i].credit = order_.credit(i);
  }
  if (pairs.empty()) return bucket;
  const std::uint64_t key = batch_order_key(settings_.seed, bucket.end.bucket++);
  start_ = bucket.end;
  bucket.pairs = std::ssize(pairs);
  // Ranks make a bucket only when it is due, so by then their threads should have all its draws.
  if (settings_.workers.ranks > 1) queue_.run_ahead(2 * bucket.pairs);

  const auto groups = group_by_length(pairs, limit_);
  for (std::int64_t i = 0; i < std::ssize(groups); ++i) {
    const std::vector<std::size_t>& group = groups[shuffled(i, std::ssize(groups), key)];
    Batch& batch = bucket.batches.emplace_back();
    batch.reserve(group.size());
    for (const std::size_t index : group) batch.push_back(std::move(pairs[index]));
  }
  return bucket;
}

Drawn BucketMaker::draw(Bucket& bucket) {
  const Draw draw = order_.next();
  std::optional<Drawn> queued = queue_.next();
  if (!queued) {
    preparer_.prepare(draw);  // Throws the cause, unless only another host can see it.
    throw InputError(preparer_.location(draw, Side::src),
                     "another thread or rank could not read this pair");
  }
  Drawn drawn = *std::move(queued);
  if (drawn.drop) {
    note_drop(draw, drawn, bucket);
  } else {
    Tally& tally = bucket.end.positions[draw.corpus].tally;
    ++tally.kept;
    if (drawn.truncated) ++tally.truncated;
  }
  return drawn;
}

void BucketMaker::note_drop(Draw draw, const Drawn& drawn, Bucket& bucket) const {
  const Drop reason = *drawn.drop;
  const std::int64_t count =
      bucket.end.positions[draw.corpus].tally.add_drop(reason, drawn.filter_reason);
  const bool is_expected =
      reason == Drop::filtered ||
      (reason == Drop::empty && dataset_.options.skip_empty_level == SkipEmptyLevel::silent);
  const bool is_first_epoch = draw.number < dataset_.training[draw.corpus].size();
  if (is_expected || !is_first_epoch || count > kMostNamed) return;
  const std::string detail = reason == Drop::too_long_for_memory
                                 ? fmt::format(" ({} tokens; it takes {})", drawn.faulty_length,
                                               settings_.longest[drawn.faulty_side])
                                 : "";
  bucket.warnings.push_back(fmt::format(
      "{}: pair skipped: {}{}{}", preparer_.location(draw, drawn.faulty_side).str(),
      describe(reason), detail, count == kMostNamed ? "; further ones are only counted" : ""));
}

void BucketMaker::refuse_barren(const DataCursor& cursor) const {
  std::string message = "a whole pass over the training data gave no pair to train on";
  for (const DataCursor::Position& position : cursor.positions) {
    message += fmt::format("; {}: {}", position.corpus, position.tally.str());
  }
  throw InputError(message);
}

}  // namespace onmt
