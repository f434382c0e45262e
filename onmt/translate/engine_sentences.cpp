#include "onmt/translate/engine_sentences.h"

#include <c10/core/DeviceGuard.h>
#include <c10/util/ScopeExit.h>

#include <future>

#include "onmt/device/scoped_threads.h"
#include "onmt/translate/scoring.h"
#include "onmt/translate/unknown_tokens.h"

namespace onmt {
namespace {

// The tokens of each word. One that shares its token with the next still has that one.
std::vector<TextRange> token_ranges(const TextCodec& codec, Side side,
                                    const SentenceModel::Worded& sentence, std::size_t tokens) {
  std::vector<std::size_t> ends{0};
  for (const TextRange& word : sentence.words) ends.push_back(word.end);
  const std::vector<int> counts = codec.tokens_before(side, sentence.text, ends);
  std::vector<TextRange> ranges;
  ranges.reserve(sentence.words.size());
  for (std::size_t word = 0; word < sentence.words.size(); ++word) {
    ranges.push_back({std::min<std::size_t>(counts[word], tokens),
                      std::min<std::size_t>(std::max(counts[word + 1], counts[word] + 1), tokens)});
  }
  return ranges;
}

}  // namespace

EngineSentences::EngineSentences(const Engine& engine, Batcher& batcher, Direction direction,
                                 std::stop_token stop)
    : weights_(engine.weights()),
      batcher_(batcher),
      direction_(std::move(direction)),
      stop_(std::move(stop)) {}

Encoded EngineSentences::bounded(Encoded encoded) const {
  encoded.truncate(weights_.longest_input());
  return encoded;
}

std::string EngineSentences::text_of(const Hypothesis& hypothesis, std::string_view source) const {
  const TextCodec& codec = direction_.codec();
  if (!replaces_unknown) return codec.decode(hypothesis.tokens);
  return codec.decode(
      with_unknown_replaced(hypothesis, bounded(codec.encode_source(source)), source, codec));
}

// Models are trained on sentences, and drop parts of longer ones well before their positions run
// out. The translation needs room to be longer than its source.
bool EngineSentences::fits(std::string_view sentence) const {
  constexpr std::int64_t kLongSentence = 160;
  constexpr std::int64_t kShortestLimit = 24;
  constexpr std::int64_t kMostBytesInToken = 64;
  const std::int64_t limit = std::max(
      kShortestLimit,
      std::min<std::int64_t>({kLongSentence, weights_.longest_input(), weights_.positions() * 2 / 3,
                              direction_.rules()->options.max_length * 2L / 3}));
  if (std::ssize(sentence) <= limit) return true;
  return std::ssize(sentence) <= limit * kMostBytesInToken &&
         std::ssize(direction_.codec().encode_source(sentence).ids) <= limit;
}

// The batcher looks through its queue at every step, so that is kept short.
std::vector<std::vector<ScoredText>> EngineSentences::translate(std::span<const Source> sources) {
  constexpr std::size_t kSentencesAtOnce = 4096;
  std::vector<std::vector<ScoredText>> results;
  while (!sources.empty()) {
    const auto some = sources.first(std::min(sources.size(), kSentencesAtOnce));
    std::ranges::move(translate_together(some), std::back_inserter(results));
    sources = sources.subspan(some.size());
  }
  return results;
}

std::vector<std::vector<ScoredText>> EngineSentences::translate_together(
    std::span<const Source> sources) {
  const TextCodec& codec = direction_.codec();
  std::optional<Direction> steerable;
  std::stop_source stop;
  const std::stop_callback pass_on(stop_, [&] { stop.request_stop(); });
  const auto leave_no_job = c10::make_scope_exit([&] { stop.request_stop(); });

  // Batches mix long and short sentences, so progress is counted apart from the results' order.
  const auto ended = std::make_shared<std::atomic<std::int64_t>>();
  std::vector<std::future<JobResult>> futures(sources.size());
  std::vector<bool> is_cut(sources.size());
  std::vector<Job> jobs;
  for (std::size_t index = 0; index < sources.size(); ++index) {
    const Source& source = sources[index];
    Encoded encoded = codec.encode_to_translate(source.text);
    if (encoded.ids.empty()) continue;
    if (source.terms.empty() && weights_.description().text.is_pretrained())
      lost_.count(encoded, codec.vocabularies().src.unknown(), source.at.line);
    is_cut[index] = std::ssize(encoded.ids) > weights_.longest_input();
    const auto promise = std::make_shared<std::promise<JobResult>>();
    futures[index] = promise->get_future();
    std::optional<TokenIds> prefix;
    if (!source.prefix.empty()) prefix = bounded(codec.encode_target_start(source.prefix)).ids;
    Job job{direction_.request(bounded(std::move(encoded)).ids, source.key, prefix),
            direction_.rules(), stop.get_token(), [promise, ended](JobResult result) {
              ++*ended;
              promise->set_value(std::move(result));
            }};
    for (const std::string& text : source.terms) {
      Term term = Term::spell(text, codec);
      if (term.spellings.empty()) continue;
      job.request.terms.push_back(std::move(term));
      if (!steerable) steerable = direction_.steerable();
      job.rules = steerable->rules();
    }
    jobs.push_back(std::move(job));
  }
  batcher_.submit(std::move(jobs));

  constexpr std::chrono::milliseconds kBetweenReports(50);
  auto next_report = std::chrono::steady_clock::now() + kBetweenReports;
  std::vector<std::vector<ScoredText>> results(sources.size());
  for (std::size_t index = 0; index < sources.size(); ++index) {
    if (!futures[index].valid()) {
      results[index].emplace_back();
      continue;
    }
    do {
      if (!on_progress || std::chrono::steady_clock::now() < next_report) continue;
      on_progress(ended->exchange(0));
      next_report = std::chrono::steady_clock::now() + kBetweenReports;
    } while (futures[index].wait_for(kBetweenReports) != std::future_status::ready);
    const JobResult result = futures[index].get();
    try {
      if (result.error) std::rethrow_exception(result.error);
    } catch (const DoesNotFit&) {
      throw InputError(sources[index].at,
                       "a sentence here does not fit in memory even alone; raise memory_limit, or "
                       "lower beam_size, max_length or src_seq_length_trunc");
    }
    for (const Hypothesis& each : result.hypotheses)
      results[index].push_back(
          {text_of(each, sources[index].text), each.score, is_cut[index] || each.cut});
    if (!sources[index].terms.empty()) continue;  // It was counted in its first search.
    ++sentences_;
    tokens_ += std::ssize(result.hypotheses.front().tokens);
  }
  if (on_progress) on_progress(ended->exchange(0));
  return results;
}

std::vector<SentenceModel::Attention> EngineSentences::align(std::span<const Sided<Worded>> pairs) {
  const TextCodec& codec = direction_.codec();
  std::vector<Attention> results(pairs.size());
  std::vector<std::size_t> places;
  Batch encoded;
  for (std::size_t index = 0; index < pairs.size(); ++index) {
    Pair pair{bounded(codec.encode_to_translate(pairs[index].src.text)).ids,
              bounded(codec.encode_target(pairs[index].tgt.text)).ids};
    if (pair.src.empty() || pairs[index].tgt.words.empty()) continue;
    places.push_back(index);
    encoded.push_back(std::move(pair));
  }
  // Each calling thread would keep a team of its own, which a few sentences are not worth.
  constexpr std::size_t kFewSentences = 16;
  const ScopedThreads threads(pairs.size() < kFewSentences ? 1 : batcher_.limits().threads);
  const c10::DeviceGuard on_this_thread(batcher_.ensemble().backend.device);
  attend_all(batcher_.ensemble(), direction_.rules()->markers, encoded, batcher_.limits().batch,
             [&](std::size_t index, const TokenAttention& weight) {
               if (stop_.stop_requested()) throw Cancelled();
               const auto& [source, target] = pairs[places[index]];
               const auto columns =
                   token_ranges(codec, Side::src, source, encoded[index].src.size());
               for (const TextRange& rows :
                    token_ranges(codec, Side::tgt, target, encoded[index].tgt.size())) {
                 std::vector<float>& sums = results[places[index]].emplace_back(columns.size());
                 for (std::size_t word = 0; word < columns.size(); ++word) {
                   for (std::size_t row = rows.begin; row < rows.end; ++row) {
                     for (std::size_t key = columns[word].begin; key < columns[word].end; ++key)
                       sums[word] += weight(row, key);
                   }
                 }
               }
             });
  return results;
}

}  // namespace onmt
