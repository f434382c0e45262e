#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "onmt/data/corpus.h"

namespace onmt {

// How far training has consumed its data: where the current bucket began, and how much of it has
// been handed out. That is enough to build the bucket again and carry on.
struct DataCursor {
  struct Position {
    std::string corpus;
    std::uint64_t fingerprint = 0;
    double credit = 0;  // The lines that the mix owes this corpus.
    Tally tally;        // Its read() is the number of lines drawn, over all epochs.

    bool operator==(const Position&) const = default;
  };

  std::vector<Position> positions;  // One for each training corpus.
  std::int64_t bucket = 0;
  std::int64_t pairs_consumed = 0;

  static DataCursor at_start(const Dataset& dataset);

  static DataCursor from_json(const std::string& text);
  std::string to_json() const;

  // Says how the dataset differs from the one that the cursor was made on, if it does.
  std::optional<std::string> mismatch(const Dataset& dataset) const;

  bool operator==(const DataCursor&) const = default;
};

}  // namespace onmt
