#include "onmt/data/learn_subwords.h"

#include <algorithm>

#include "onmt/base/atomic_file.h"
#include "onmt/base/log.h"
#include "onmt/base/mapped_file.h"
#include "onmt/base/utf8.h"
#include "onmt/data/permutation.h"
#include "onmt/text/sentencepiece_file.h"
#include "onmt/text/tokenizer/onmt_tokenizer.h"

namespace onmt {
namespace {

// About a million sentences. SentencePiece needs some twenty times as much memory.
constexpr std::int64_t kMostBytes = 128 << 20;

// A longer line is no prose, and would cost the learner more than the rest of a small corpus.
constexpr std::size_t kMostBytesOfLine = 16 << 10;

struct LearningText {
  std::vector<std::string> sentences;
  std::int64_t shortened = 0;
  bool is_sample = false;
};

SubwordType type_to_learn(const DataOptions& options, Side side) {
  for (const CorpusOptions& corpus : options.corpora) {
    const Steps steps = options.steps_of(corpus);
    if (steps.has(TransformKind::sentencepiece)) return SubwordType::sentencepiece;
    if (steps.has(TransformKind::bpe)) return SubwordType::bpe;
  }
  return options.transform.sides[side].subword_type.value_or(SubwordType::none);
}

LearningText sample_sentences(const Dataset& dataset, const std::vector<Side>& sides,
                              std::int64_t n_sample) {
  // A corpus that needs no subword transform has been cut already.
  const auto is_raw = [](const Corpus& corpus) { return corpus.steps().has_subwords(); };
  const bool has_raw = std::ranges::any_of(dataset.training, is_raw);
  LearningText text;
  std::vector<const Corpus*> corpora;
  std::vector<std::int64_t> starts = {0};  // Of each corpus, were they laid end to end.
  for (const Corpus& corpus : dataset.training) {
    if (has_raw && !is_raw(corpus)) continue;
    corpora.push_back(&corpus);
    text.is_sample |= n_sample >= 0 && n_sample < corpus.size();
    starts.push_back(starts.back() +
                     (n_sample < 0 ? corpus.size() : std::min(corpus.size(), n_sample)));
  }

  // Under onmt_tokenize, the model will see words without their punctuation, and maybe their case.
  Sided<std::optional<OnmtTokenizer>> splitters;
  const auto tokenizes = [](const Corpus* corpus) {
    return corpus->steps().has(TransformKind::onmt_tokenize);
  };
  for (const Side side : sides) {
    if (std::ranges::none_of(corpora, tokenizes)) break;
    const TokenizerSettings settings = tokenizer_settings(dataset.options, side);
    if (settings.mode != TokenizerSettings::Mode::none) splitters[side].emplace(settings);
  }

  std::int64_t bytes = 0;
  for (std::int64_t i = 0; i < starts.back() && bytes < kMostBytes; ++i) {
    const std::int64_t line = shuffled(i, starts.back(), 0);
    const std::size_t corpus = std::ranges::upper_bound(starts, line) - starts.begin() - 1;
    const RawPair pair = corpora[corpus]->read(line - starts[corpus]);
    if (pair.fault) continue;
    for (const Side side : sides) {
      const std::string_view start = cut_utf8(pair.text[side], kMostBytesOfLine);
      if (start.size() < pair.text[side].size()) ++text.shortened;
      std::string& sentence = text.sentences.emplace_back(join(split_words(start)));
      if (splitters[side]) sentence = join(splitters[side]->words_in(sentence));
      bytes += std::ssize(sentence);
    }
  }
  text.is_sample |= bytes >= kMostBytes || text.shortened > 0;
  return text;
}

std::string learnt(const LearningText& text, SubwordType type, int size,
                   const SentencePieceOptions& options) {
  return type == SubwordType::bpe
             ? learn_bpe(text.sentences, size)
             : learn_sentencepiece(text.sentences, size, options, text.is_sample);
}

}  // namespace

TokenizerSettings tokenizer_settings(const DataOptions& options, Side side) {
  const Side owner = options.vocabulary.share_vocab ? Side::src : side;
  return TokenizerSettings::parse(options.transform.sides[owner].onmttok_kwargs.value_or("{}"),
                                  fmt::format("{}_onmttok_kwargs", side_name(owner)));
}

std::vector<SubwordTask> subword_tasks(const DataOptions& options) {
  const auto& [src, tgt] = options.transform.sides;
  const bool joint = options.vocabulary.share_vocab || tgt.subword_model.empty() ||
                     same_file(src.subword_model, tgt.subword_model);
  std::vector<SubwordTask> tasks = {
      {src.subword_model, type_to_learn(options, Side::src), {Side::src}}};
  if (joint) {
    tasks.front().sides.push_back(Side::tgt);
  } else {
    tasks.push_back({tgt.subword_model, type_to_learn(options, Side::tgt), {Side::tgt}});
  }
  std::erase_if(tasks, [](const SubwordTask& task) {
    return task.path.empty() || task.type == SubwordType::none;
  });
  return tasks;
}

void learn_subwords(const Dataset& dataset, const SubwordTask& task, int size,
                    const SentencePieceOptions& options, std::int64_t n_sample) {
  const LearningText text = sample_sentences(dataset, task.sides, n_sample);
  const auto& [sentences, shortened, is_sample] = text;
  if (sentences.empty()) throw InputError("no pair was kept, so no subwords can be learnt");
  log::info("Learning up to {} subwords from {} sentences, for {}", size, sentences.size(),
            task.path);
  if (shortened > 0) log::info("Of {} very long lines, it learns from the first 16 KiB", shortened);
  if (task.type == SubwordType::bpe && options != SentencePieceOptions()) {
    log::warning("The subword_ options have no effect on BPE merges, only on SentencePiece");
  }
  write_file(task.path, learnt(text, task.type, size, options));
}

// A small text has fewer subwords than are asked for, so a smaller model may be right all the same.
void require_size(const Dataset& dataset, const SubwordTask& task, int size,
                  const SentencePieceOptions& options) {
  const auto size_of = [&](std::string_view model) {
    return task.type == SubwordType::bpe
               ? std::ranges::count(model, '\n') - (model.starts_with("#version") ? 1 : 0)
               : std::ssize(pieces_in(model, task.path));
  };
  const std::int64_t found = size_of(MappedFile(task.path).bytes());
  if (found == size ||
      found == size_of(learnt(sample_sentences(dataset, task.sides, -1), task.type, size, options)))
    return;
  throw InputError(
      {task.path},
      fmt::format(
          "it has {} subwords, but learn_subwords_size is {}. To learn them anew, give this "
          "file and the vocabulary other names, or remove them",
          found, size));
}

}  // namespace onmt
