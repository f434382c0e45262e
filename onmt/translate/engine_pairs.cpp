// The part of EngineSentences that looks at given translations: their alignment, and their scores.

#include <numeric>

#include "onmt/base/log.h"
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

SentenceModel::Attention by_words(std::span<const float> weights, std::size_t width,
                                  std::span<const TextRange> sources,
                                  std::span<const TextRange> targets) {
  SentenceModel::Attention attention;
  for (const TextRange& rows : targets) {
    std::vector<float>& sums = attention.emplace_back(sources.size());
    for (std::size_t word = 0; word < sources.size(); ++word) {
      for (std::size_t row = rows.begin; row < rows.end; ++row) {
        for (std::size_t key = sources[word].begin; key < sources[word].end; ++key)
          sums[word] += weights[row * width + key];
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

std::vector<std::vector<float>> EngineSentences::run_forced(JobKind kind,
                                                            std::span<const Pair> pairs) const {
  return onmt::run_forced(scheduler_, kind, direction_.rules(), pairs, caller_);
}

std::vector<double> EngineSentences::score_all(std::span<const Pair> pairs) const {
  return onmt::score_all(scheduler_, direction_.rules(), pairs, caller_);
}

// This only refines a translation that is there, so one that does not fit in memory does without.
std::vector<std::vector<float>> EngineSentences::run_to_refine(JobKind kind,
                                                               std::span<const Pair> pairs) const {
  try {
    return run_forced(kind, pairs);
  } catch (const DoesNotFit&) {
    log::warning(
        "There was no memory to align a sentence, so its tags and spans keep the source's order");
    return {};
  }
}

std::vector<SentenceModel::Attention> EngineSentences::align(std::span<const Bitext> pairs) {
  const Batch encoded = encode_pairs(pairs);
  const std::vector<std::vector<float>> weights = run_to_refine(JobKind::align, encoded);
  std::vector<Attention> results(pairs.size());
  for (std::size_t index = 0; index < weights.size(); ++index) {
    const auto ranges = [&](Side side, const TokenIds& ids) {
      return token_ranges(
          codec(), side, pairs[index].sides[side], ids.size(),
          [&](std::string_view text) { return prepared(side, text, *pairs[index].reading); });
    };
    const Pair& pair = encoded[index];
    results[index] = by_words(weights[index], pair.src.size(), ranges(Side::src, pair.src),
                              ranges(Side::tgt, pair.tgt));
  }
  return results;
}

std::vector<double> EngineSentences::score(std::span<const Bitext> pairs) {
  std::vector<double> scores(pairs.size());
  std::ranges::transform(
      run_to_refine(JobKind::score, encode_pairs(pairs)), scores.begin(),
      [](const auto& own) { return std::accumulate(own.begin(), own.end(), 0.0); });
  return scores;
}

// Without an end token, since the translation goes on.
std::vector<double> EngineSentences::score_starts(const TokenIds& source,
                                                  const Tokens& starts) const {
  Batch pairs;
  for (const std::string& start : starts)
    pairs.push_back({source, codec().encode_target_start(start).ids});
  std::vector<double> scores(pairs.size());
  std::ranges::transform(run_to_refine(JobKind::score, pairs), scores.begin(), [](const auto& own) {
    return std::accumulate(own.begin(), own.end() - 1, 0.0);
  });
  return scores;
}

}  // namespace onmt
