#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <vector>

#include "onmt/data/cursor.h"
#include "onmt/data/pair_reader.h"
#include "onmt/text/text_model.h"

// Training draws lines from its corpora in an order that follows from the seed alone, whatever
// becomes of each. So any thread or rank can prepare any draw, ahead of its turn.
namespace onmt {

struct Draw {
  std::size_t corpus = 0;
  std::int64_t number = 0;  // Of the lines drawn from this corpus, over all epochs.
};

// Smooth weighted round robin: the corpus that is owed most goes next, so that any stretch of lines
// has the shares that the weights ask for.
class DrawOrder {
 public:
  DrawOrder(const Dataset& dataset, const DataCursor& start);

  Draw next();
  double credit(std::size_t corpus) const { return corpora_[corpus].credit; }

 private:
  struct Share {
    double weight;  // They sum to 1.
    double credit;
    std::int64_t drawn;
  };

  std::vector<Share> corpora_;
};

// What became of a draw.
struct Drawn {
  Pair pair;
  std::int64_t bytes = 0;  // That the pair held where it was made.
  bool truncated = false;
  std::optional<Drop> drop;
  std::string filter_reason;
  Side faulty_side = Side::src;
  std::int64_t faulty_length = 0;  // Of a side that is too long for the memory plan.
};

// Draws that are not there have failed. These two carry draws from rank to rank.
using DrawnChunk = std::vector<std::optional<Drawn>>;
std::vector<std::int32_t> encode(const DrawnChunk& chunk);
DrawnChunk decode(std::span<const std::int32_t> numbers);

// Shuffles, transforms and tokenises. Threads can share one.
class DrawPreparer {
 public:
  // The dataset must outlive it. `longest` is the most tokens, without special tokens, of a kept
  // pair.
  DrawPreparer(const Dataset& dataset, const TextModel& text, std::uint64_t seed,
               Sided<std::int64_t> longest);

  Drawn prepare(Draw draw) const;
  Location location(Draw draw, Side side) const;

 private:
  std::int64_t epoch_of(Draw draw) const;
  std::int64_t line_of(Draw draw) const;
  const PairReader& reader_of(Draw draw) const;

  std::uint64_t seed_;
  Sided<std::int64_t> longest_;
  Sided<Vocabulary> vocabularies_;
  std::vector<PairReader> readers_;
  std::vector<PairReader> reversed_readers_;  // Only with both_directions.
};

// Shuffles a bucket's batches.
std::uint64_t batch_order_key(std::uint64_t seed, std::int64_t bucket);

}  // namespace onmt
