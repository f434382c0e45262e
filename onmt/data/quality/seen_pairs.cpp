#include "onmt/data/quality/seen_pairs.h"

#include <xxhash.h>

#include <algorithm>

namespace onmt {
namespace {

std::uint64_t hash_text(std::string_view text, std::uint64_t seed = 0) {
  return XXH3_64bits_withSeed(text.data(), text.size(), seed);
}

// Of the pair, either way round, and of each side. A short side has the pair's instead.
std::array<std::uint64_t, 3> sentence_hashes(const MeasuredPair& pair) {
  constexpr std::size_t kShortestTelling = 20;
  const auto& [src, tgt] = pair.traits;
  const Sided<std::uint64_t> own{hash_text(src.essence), hash_text(tgt.essence)};
  const std::uint64_t both = own.src + own.tgt;
  return {both, src.essence.size() >= kShortestTelling ? own.src : both,
          tgt.essence.size() >= kShortestTelling ? own.tgt : both};
}

}  // namespace

bool DuplicateTable::add(const Sided<std::string>& text) {
  const std::uint64_t hash = std::max<std::uint64_t>(hash_text(text.tgt, hash_text(text.src)), 1);
  std::size_t slot = hash % slots_.size();
  for (; slots_[slot] != 0; slot = (slot + 1) % slots_.size()) {
    if (slots_[slot] == hash) return false;
  }
  slots_[slot] = hash;
  return true;
}

ValidationSentences::ValidationSentences(const Dataset& dataset) {
  for (const Corpus& corpus : dataset.validation) {
    for (std::int64_t index = 0; index < corpus.size(); ++index) {
      RawPair raw = corpus.read(index);
      if (raw.fault) continue;
      for (const auto hash : sentence_hashes({index, std::move(raw.text)})) hashes_.insert(hash);
    }
  }
}

bool ValidationSentences::overlap(const MeasuredPair& pair) const {
  return std::ranges::any_of(sentence_hashes(pair),
                             [&](std::uint64_t hash) { return hashes_.contains(hash); });
}

}  // namespace onmt
