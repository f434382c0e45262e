// The part of EngineSentences that looks at given translations: their alignment, and their scores.

#include <c10/core/DeviceGuard.h>

#include <numeric>

#include "onmt/base/log.h"
#include "onmt/device/scoped_threads.h"
#include "onmt/translate/engine_sentences.h"
#include "onmt/translate/scoring.h"

namespace onmt {
namespace {

// The tokens of each word. One that shares its token with the next still has that one.
std::vector<TextRange> token_ranges(const TextCodec& codec, Side side,
                                    const SentenceModel::Worded& sentence, std::size_t tokens,
                                    const TextCodec::Preparation& prepared) {
  std::vector<std::size_t> ends{0};
  for (const TextRange& word : sentence.words) ends.push_back(word.end);
  const std::vector<int> counts = codec.tokens_before(side, sentence.text, ends, prepared);
  std::vector<TextRange> ranges;
  ranges.reserve(sentence.words.size());
  for (std::size_t word = 0; word < sentence.words.size(); ++word) {
    ranges.push_back({std::min<std::size_t>(counts[word], tokens),
                      std::min<std::size_t>(std::max(counts[word + 1], counts[word] + 1), tokens)});
  }
  return ranges;
}

SentenceModel::Attention by_words(const TokenAttention& weight, std::span<const TextRange> sources,
                                  std::span<const TextRange> targets) {
  SentenceModel::Attention attention;
  for (const TextRange& rows : targets) {
    std::vector<float>& sums = attention.emplace_back(sources.size());
    for (std::size_t word = 0; word < sources.size(); ++word) {
      for (std::size_t row = rows.begin; row < rows.end; ++row) {
        for (std::size_t key = sources[word].begin; key < sources[word].end; ++key)
          sums[word] += weight(row, key);
      }
    }
  }
  return attention;
}

}  // namespace

// A source without tokens gets one, so that each pair keeps its place.
Batch EngineSentences::encode_pairs(std::span<const Bitext> pairs) const {
  Batch encoded;
  Notices given_already;
  for (const auto& [sides, reading] : pairs) {
    Pair& pair = encoded.emplace_back();
    pair.src = encode(Side::src, prepared(Side::src, sides.src.text, *reading), given_already).ids;
    pair.tgt = encode(Side::tgt, prepared(Side::tgt, sides.tgt.text, *reading), given_already).ids;
    if (pair.src.empty()) pair.src = {codec().vocabularies().src.unknown()};
  }
  return encoded;
}

// These only refine a translation that is there, so one that does not fit in memory does without.
void EngineSentences::run_beside_batcher(std::size_t pairs,
                                         const std::function<void()>& work) const {
  // Each calling thread would keep a team of its own, which a few sentences are not worth.
  constexpr std::size_t kFewSentences = 32;
  const ScopedThreads threads(pairs < kFewSentences ? 1 : batcher_.limits().threads);
  const c10::DeviceGuard on_this_thread(batcher_.ensemble().backend.device);
  try {
    work();
  } catch (const DoesNotFit&) {
    log::warning(
        "There was no memory to align a sentence, so its tags and spans keep the source's order");
  }
}

std::vector<SentenceModel::Attention> EngineSentences::align(std::span<const Bitext> pairs) {
  const Batch encoded = encode_pairs(pairs);
  std::vector<Attention> results(pairs.size());
  const auto add = [&](std::size_t index, const TokenAttention& weight) {
    if (stop_.stop_requested()) throw Cancelled();
    const auto ranges = [&](Side side, const TokenIds& ids) {
      return token_ranges(
          codec(), side, pairs[index].sides[side], ids.size(),
          [&](std::string_view text) { return prepared(side, text, *pairs[index].reading); });
    };
    results[index] = by_words(weight, ranges(Side::src, encoded[index].src),
                              ranges(Side::tgt, encoded[index].tgt));
  };
  run_beside_batcher(pairs.size(), [&] {
    attend_all(batcher_.ensemble(), direction_.rules()->markers, encoded, batcher_.limits().batch,
               add);
  });
  return results;
}

std::vector<double> EngineSentences::score(std::span<const Bitext> pairs) {
  std::vector<double> scores(pairs.size());
  run_beside_batcher(pairs.size(), [&] {
    std::ranges::transform(token_log_probs(batcher_.ensemble(), direction_.rules()->markers,
                                           encode_pairs(pairs), batcher_.limits().batch),
                           scores.begin(), [](const auto& own) {
                             return std::accumulate(own.begin(), own.end(), 0.0);
                           });
  });
  return scores;
}

// Without an end marker, since the translation goes on.
std::vector<double> EngineSentences::score_starts(const TokenIds& source,
                                                  const Tokens& starts) const {
  Batch pairs;
  for (const std::string& start : starts)
    pairs.push_back({source, codec().encode_target_start(start).ids});
  std::vector<double> scores(pairs.size());
  run_beside_batcher(pairs.size(), [&] {
    std::ranges::transform(token_log_probs(batcher_.ensemble(), direction_.rules()->markers, pairs,
                                           batcher_.limits().batch),
                           scores.begin(), [](const auto& own) {
                             return std::accumulate(own.begin(), own.end() - 1, 0.0);
                           });
  });
  return scores;
}

}  // namespace onmt
