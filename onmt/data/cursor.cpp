#include "onmt/data/cursor.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>

namespace onmt {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Tally, kept, truncated, drops, filtered)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DataCursor::Position, corpus, fingerprint, credit, tally)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DataCursor, positions, bucket, pairs_consumed)

namespace {

Tokens corpus_names(const DataCursor& cursor) {
  Tokens names;
  for (const DataCursor::Position& position : cursor.positions) names.push_back(position.corpus);
  return names;
}

bool is_possible(const DataCursor::Position& position) {
  const auto is_count = [](std::int64_t n) { return n >= 0 && n < std::int64_t{1} << 56; };
  return is_count(position.tally.kept) && std::ranges::all_of(position.tally.drops, is_count);
}

}  // namespace

DataCursor DataCursor::at_start(const Dataset& dataset) {
  DataCursor cursor;
  for (const Corpus& corpus : dataset.training) {
    cursor.positions.push_back({corpus.name(), corpus.fingerprint()});
  }
  return cursor;
}

DataCursor DataCursor::from_json(const std::string& text) {
  const std::string damaged = "the stored position in the training data is damaged";
  try {
    DataCursor cursor = nlohmann::json::parse(text);
    if (!std::ranges::all_of(cursor.positions, is_possible)) throw InputError(damaged);
    return cursor;
  } catch (const nlohmann::json::exception& error) {
    throw InputError(damaged + ": " + error.what());
  }
}

std::string DataCursor::to_json() const {
  return nlohmann::json(*this).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::optional<std::string> DataCursor::mismatch(const Dataset& dataset) const {
  const DataCursor now = at_start(dataset);
  if (corpus_names(now) != corpus_names(*this)) {
    return fmt::format("the training corpora were {} and are now {}", corpus_names(*this),
                       corpus_names(now));
  }
  for (std::size_t i = 0; i < positions.size(); ++i) {
    if (positions[i].fingerprint != now.positions[i].fingerprint) {
      return fmt::format("the text of corpus '{}' has changed", positions[i].corpus);
    }
  }
  return std::nullopt;
}

}  // namespace onmt
