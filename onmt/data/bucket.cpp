#include "onmt/data/bucket.h"

#include <fmt/format.h>

#include <cmath>
#include <utility>

#include "onmt/data/permutation.h"

namespace onmt {
namespace {

// What each random stream is for.
enum Purpose { kLineOrder, kPair, kTransforms, kBatchOrder };

// A bucket closes at the end of an epoch. But a corpus too small for this many batches is repeated
// until it fills them, lest every batch be a remainder.
constexpr std::int64_t kFewestBatches = 16;

// Buckets start at this size and double up to bucket_size, so that training starts soon.
constexpr double kFirstBucketPairs = 32768;

// Dropped pairs that are named in the log, for each corpus and reason.
constexpr std::int64_t kMostNamed = 20;

}  // namespace

BucketMaker::BucketMaker(const Dataset& dataset, const TextModel& text,
                         const StreamSettings& settings)
    : dataset_(dataset),
      settings_(settings),
      limit_{dataset.options.batch_type, dataset.options.batch_size,
             dataset.options.batch_size_multiple},
      vocabularies_(text.vocabularies) {
  PipelineFactory factory(text.subwords);
  readers_ = PairReader::for_dataset(dataset, factory, &vocabularies_);
  for (const Corpus& corpus : dataset.training) total_weight_ += corpus.weight();
}

double BucketMaker::epochs_at(const DataCursor& cursor) const {
  double epochs = INFINITY;
  for (std::size_t i = 0; i < readers_.size(); ++i) {
    const auto read = static_cast<double>(cursor.positions[i].tally.read());
    epochs = std::min(epochs, read / static_cast<double>(readers_[i].corpus().size()));
  }
  return epochs;
}

Bucket BucketMaker::make(const DataCursor& start, const std::atomic<bool>& cancelled) const {
  Bucket bucket{.end = {.positions = start.positions, .bucket = start.bucket}};
  std::vector<Pair> pairs;
  std::int64_t bytes = 0;
  std::int64_t cost = 0;
  const double most_pairs =
      std::min<double>(dataset_.options.bucket_size, kFirstBucketPairs * std::exp2(start.bucket));
  const double first_epoch = epochs_at(start);
  const double last_epoch = settings_.epochs.value_or(INFINITY);
  for (double epochs = first_epoch; epochs < last_epoch;) {
    if (cancelled.load(std::memory_order_relaxed)) return bucket;
    if (std::optional<Pair> pair = draw(bucket)) {
      bytes += bytes_held(*pair);
      cost += limit_.cost(*pair);
      pairs.push_back(*std::move(pair));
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

  if (pairs.empty()) return bucket;
  ++bucket.end.bucket;
  bucket.pairs = std::ssize(pairs);
  const auto groups = group_by_length(pairs, limit_);
  const std::uint64_t key = derive_key(settings_.seed, kBatchOrder, start.bucket);
  for (std::int64_t i = 0; i < std::ssize(groups); ++i) {
    const std::vector<std::size_t>& group = groups[shuffled(i, std::ssize(groups), key)];
    Batch& batch = bucket.batches.emplace_back();
    batch.reserve(group.size());
    for (const std::size_t index : group) batch.push_back(std::move(pairs[index]));
  }
  return bucket;
}

// Smooth weighted round robin: the corpus that is owed most goes next, so that any stretch of
// lines has the shares that the weights ask for.
std::size_t BucketMaker::choose_corpus(DataCursor& cursor) const {
  std::size_t chosen = 0;
  for (std::size_t i = 0; i < readers_.size(); ++i) {
    cursor.positions[i].credit += readers_[i].corpus().weight() / total_weight_;
    if (cursor.positions[i].credit > cursor.positions[chosen].credit) chosen = i;
  }
  cursor.positions[chosen].credit -= 1;
  return chosen;
}

std::optional<Pair> BucketMaker::draw(Bucket& bucket) const {
  const std::size_t chosen = choose_corpus(bucket.end);
  const PairReader& reader = readers_[chosen];
  const std::int64_t size = reader.corpus().size();
  Tally& tally = bucket.end.positions[chosen].tally;
  const std::int64_t epoch = tally.read() / size;
  const std::int64_t line =
      shuffled(tally.read() % size, size, derive_key(settings_.seed, kLineOrder, chosen, epoch));
  const std::uint64_t key = derive_key(settings_.seed, kPair, chosen, epoch, line);

  Prepared prepared = reader.read(line, derive_key(key, kTransforms));
  std::string detail;
  for (const Side side : kSides) {
    const std::int64_t length = std::ssize(prepared.tokens[side]);
    if (prepared.drop || length <= settings_.longest[side]) continue;
    prepared.drop = Drop::too_long_for_memory;
    prepared.faulty_side = side;
    detail = fmt::format(" ({} tokens; it takes {})", length, settings_.longest[side]);
  }
  if (!prepared.drop) {
    ++tally.kept;
    if (prepared.truncated) ++tally.truncated;
    const auto ids = [&](Side side) {
      return reader.pipeline().to_ids(prepared.tokens[side], side, vocabularies_[side]);
    };
    return Pair{ids(Side::src), ids(Side::tgt), key, std::move(prepared.links)};
  }

  const Drop reason = *prepared.drop;
  const std::int64_t count = ++tally[reason];
  const bool is_expected =
      reason == Drop::filtered ||
      (reason == Drop::empty && dataset_.options.skip_empty_level == SkipEmptyLevel::silent);
  if (!is_expected && epoch == 0 && count <= kMostNamed) {
    bucket.warnings.push_back(fmt::format(
        "{}: pair skipped: {}{}{}", reader.corpus().location(line, prepared.faulty_side).str(),
        describe(reason), detail, count == kMostNamed ? "; further ones are only counted" : ""));
  }
  return std::nullopt;
}

void BucketMaker::refuse_barren(const DataCursor& cursor) const {
  std::string message = "a whole pass over the training data gave no pair to train on";
  for (const DataCursor::Position& position : cursor.positions) {
    message += fmt::format("; {}: {}", position.corpus, position.tally.str());
  }
  throw InputError(message);
}

}  // namespace onmt
