#include "onmt/data/build_vocabulary.h"

#include <sched.h>

#include <algorithm>
#include <deque>
#include <filesystem>
#include <future>

#include "onmt/base/atomic_file.h"
#include "onmt/base/log.h"
#include "onmt/base/progress.h"
#include "onmt/data/learn_subwords.h"
#include "onmt/data/pair_reader.h"
#include "onmt/data/text_setup.h"
#include "onmt/text/sentencepiece.h"
#include "onmt/text/vocabulary_file.h"

namespace onmt {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t kChunkPairs = 4096;

class TokenCounts {
 public:
  void add(const std::string& token, std::int64_t count) {
    const auto [place, is_new] = places_.try_emplace(token, entries_.size());
    if (is_new) entries_.push_back({token});
    entries_[place->second].count += count;
  }

  void add(const TokenCounts& other) {
    for (const auto& [token, count] : other.entries_) add(token, count);
  }

  // By falling count, and then by first appearance.
  std::vector<CountedToken> ranked() const {
    std::vector<CountedToken> entries = entries_;
    std::erase_if(entries, [](const CountedToken& entry) { return is_control_token(entry.token); });
    std::ranges::stable_sort(entries, std::greater(), &CountedToken::count);
    return entries;
  }

 private:
  std::vector<CountedToken> entries_;
  StringMap<std::size_t> places_;
};

struct Chunk {
  Sided<TokenCounts> counts;
  Tally tally;
};

std::int64_t lines_wanted(const Corpus& corpus, std::optional<std::int64_t> n_sample) {
  return n_sample.value_or(-1) < 0 ? corpus.size() : std::min(corpus.size(), *n_sample);
}

Chunk count_chunk(const PairReader& reader, std::int64_t begin, std::int64_t end) {
  Chunk chunk;
  for (std::int64_t line = begin; line < end; ++line) {
    const Prepared pair = reader.read(line, derive_key(0, line));
    if (pair.drop) {
      chunk.tally.add_drop(*pair.drop, pair.filter_reason);
    } else {
      ++chunk.tally.kept;
    }
    for (const Side side : kSides) {
      for (const std::string& token : pair.tokens[side]) chunk.counts[side].add(token, 1);
    }
  }
  return chunk;
}

// Chunks are added in their own order, so the number of threads changes nothing.
Tally count_corpus(const PairReader& reader, std::int64_t lines, int threads,
                   Sided<TokenCounts>& counts) {
  Progress progress("Counting " + reader.corpus().name(), "pairs", lines);
  Tally tally;
  std::deque<std::future<Chunk>> running;
  for (std::int64_t begin = 0; begin < lines || !running.empty();) {
    for (; begin < lines && std::ssize(running) < threads; begin += kChunkPairs) {
      running.push_back(std::async(std::launch::async, count_chunk, std::cref(reader), begin,
                                   std::min(begin + kChunkPairs, lines)));
    }
    const Chunk chunk = running.front().get();
    running.pop_front();
    for (const Side side : kSides) counts[side].add(chunk.counts[side]);
    tally += chunk.tally;
    progress.advance(chunk.tally.read());
  }
  return tally;
}

int usable_cores() {
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
}

std::vector<Side> vocabulary_sides(const VocabularyOptions& options) {
  options.require_paths();
  if (options.share_vocab) return {Side::src};
  if (same_file(options.files.src.path, options.files.tgt.path)) {
    throw InputError("src_vocab and tgt_vocab are one file; set share_vocab, or name two");
  }
  return {Side::src, Side::tgt};
}

// SentencePiece gives a stretch of unknown characters as one token, which in a new script can be a
// whole sentence. The characters are what a vocabulary should gain.
TokenCounts with_unknown_text_spelt_out(const TokenCounts& counts, const Dataset& dataset,
                                        const SubwordSpec& subwords) {
  StringSet known;
  for (const Corpus& corpus : dataset.training) {
    for (const Side side : kSides) {
      for (std::string& tag : corpus.steps().specials(side)) known.insert(std::move(tag));
    }
  }
  const SentencePiece model(subwords.model, subwords.name);
  for (std::string& piece : model.inventory()) known.insert(std::move(piece));

  TokenCounts spelt;
  for (const auto& [token, count] : counts.ranked()) {
    const std::vector<std::string_view> characters = split_characters(token);
    const auto is_known = [&](std::string_view character) { return known.contains(character); };
    if (known.contains(token) || std::ranges::any_of(characters, is_known)) {
      spelt.add(token, count);
    } else {
      for (const std::string_view character : characters) spelt.add(std::string(character), count);
    }
  }
  return spelt;
}

void write_vocabularies(const Dataset& dataset, const std::vector<Side>& sides,
                        const BuildOptions& options, const Sided<SubwordSpec>& inherited) {
  const Sided<SubwordSpec> subwords = load_subwords(dataset.options, inherited);
  PipelineFactory factory(subwords);
  Sided<TokenCounts> counts;
  std::int64_t kept = 0;
  for (const PairReader& reader : PairReader::for_dataset(dataset, factory, nullptr)) {
    const Tally tally = count_corpus(reader, lines_wanted(reader.corpus(), options.n_sample),
                                     options.num_threads.value_or(usable_cores()), counts);
    log::info("Counted corpus {}: {}", reader.corpus().name(), tally.str());
    kept += tally.kept;
  }
  if (kept == 0) throw InputError("no pair was kept, so there are no tokens to count");

  const VocabularyOptions& vocabulary = dataset.options.vocabulary;
  if (vocabulary.share_vocab) counts.src.add(counts.tgt);
  for (const Side side : sides) {
    if (inherited[side].is_sentencepiece())
      counts[side] = with_unknown_text_spelt_out(counts[side], dataset, subwords[side]);
    for (const Corpus& corpus : dataset.training) {
      for (const auto& piece : factory.inventory(corpus.steps(), side)) counts[side].add(piece, 0);
    }
    const std::vector<CountedToken> entries = counts[side].ranked();
    write_vocabulary_file(vocabulary.files[side].path, entries);
    log::info("Wrote {} tokens to {}", entries.size(), vocabulary.files[side].path);
  }
}

fs::path sample_folder(const BuildOptions& options) {
  if (options.save_data.empty()) throw InputError("samples are written beside save_data; set it");
  return fs::path(options.save_data).parent_path() / "sample";
}

void write_samples(const std::vector<PairReader>& readers, const BuildOptions& options) {
  for (const PairReader& reader : readers) {
    std::string name = reader.corpus().name();
    replace_all(name, "/", "_");
    const std::string stem = sample_folder(options) / (name + ".sample");
    Sided<AtomicFile> files{AtomicFile(stem + ".src"), AtomicFile(stem + ".tgt")};
    for (std::int64_t line = 0; line < lines_wanted(reader.corpus(), options.n_sample); ++line) {
      const Prepared pair = reader.read(line, derive_key(0, line));
      if (pair.drop) continue;
      for (const Side side : kSides) files[side].write(join(pair.tokens[side]) + "\n");
    }
    for (const Side side : kSides) files[side].commit();
    log::info("Wrote transformed samples to {}.src and .tgt", stem);
  }
}

void check_output(const std::string& path, const DataOptions& data, bool overwrite) {
  for (const CorpusOptions& corpus : data.corpora) {
    for (const auto& input : {corpus.path.src, corpus.path.tgt, corpus.path_tsv, corpus.path_tmx}) {
      if (!input.empty() && same_file(path, input)) {
        throw InputError({path}, "this file is a corpus, and would be overwritten");
      }
    }
  }
  if (!overwrite && fs::is_regular_file(path)) {
    throw InputError({path}, "the file exists; set overwrite to replace it");
  }
  if (!fs::exists(path)) require_writable_folder(fs::absolute(path).parent_path());
}

}  // namespace

void BuildOptions::describe(OptionSet& option) {
  option.section("Building the vocabulary");
  option("save_data", save_data, "Transformed samples go into a folder sample beside this path.")
      .incidental();
  option("overwrite", overwrite,
         "Let onmt_build_vocab replace its files, and onmt_train move an earlier run aside.")
      .incidental();
  option("n_sample", n_sample, at_least(-1),
         "Count only this many lines of each corpus; -1 is all. onmt_train writes that many "
         "transformed samples instead of training.");
  option("dump_samples", dump_samples, "Also write the transformed text that was counted.")
      .incidental();
  option("num_threads", num_threads, within(1, 1024), "Threads that count; by default, all cores.")
      .incidental();
  option(
      "learn_subwords", learn_subwords,
      "Have onmt_build_vocab learn the subword model first, as onmt_train does if it is missing.");
  option("learn_subwords_size", learn_subwords_size, at_least(1),
         "Pieces of the SentencePiece model to learn, or merges of BPE.");
  sentencepiece.describe(option);
}

void build_vocabulary(const DataOptions& data, const BuildOptions& options,
                      const Sided<SubwordSpec>& inherited) {
  if (options.n_sample == 0) throw InputError("n_sample is 0, so nothing would be counted; use -1");
  const std::vector<Side> sides = vocabulary_sides(data.vocabulary);
  for (const Side side : sides) {
    check_output(data.vocabulary.files[side].path, data, options.overwrite);
  }
  std::vector<SubwordTask> tasks;
  if (options.learn_subwords) {
    tasks = subword_tasks(data);
    if (tasks.empty()) {
      throw InputError(
          "learn_subwords needs src_subword_model, and either the transform sentencepiece or bpe "
          "or a src_subword_type");
    }
  } else if (options.sentencepiece != SentencePieceOptions()) {
    log::warning("The subword_ options have no effect without learn_subwords");
  }
  for (const SubwordTask& task : tasks) check_output(task.path, data, options.overwrite);
  if (options.dump_samples) require_writable_folder(sample_folder(options));

  DataOptions training_only = data;
  std::erase_if(training_only.corpora, std::mem_fn(&CorpusOptions::is_validation));
  const Dataset dataset(std::move(training_only));
  for (const SubwordTask& task : tasks) {
    learn_subwords(dataset, task, options.learn_subwords_size, options.sentencepiece,
                   options.n_sample.value_or(-1));
  }
  write_vocabularies(dataset, sides, options, inherited);
  if (options.dump_samples) {
    PipelineFactory factory(load_subwords(data, inherited));
    write_samples(PairReader::for_dataset(dataset, factory, nullptr), options);
  }
}

void build_missing_vocabulary(const Dataset& dataset, const BuildOptions& options,
                              const Sided<SubwordSpec>& inherited) {
  const DataOptions& data = dataset.options;
  data.vocabulary.require_paths();
  const auto exists = [&](Side side) { return fs::exists(data.vocabulary.file(side).path); };
  for (const SubwordTask& task : subword_tasks(data)) {
    if (fs::exists(task.path)) continue;
    // A new model would not match a vocabulary that was counted with the lost one.
    if (const auto side = std::ranges::find_if(task.sides, exists); side != task.sides.end()) {
      throw InputError({task.path},
                       fmt::format("this subword model is missing, but its vocabulary {} is not; "
                                   "restore the one, or remove the other to have both made anew",
                                   data.vocabulary.file(*side).path));
    }
    check_output(task.path, data, false);
    learn_subwords(dataset, task, options.learn_subwords_size, options.sentencepiece, -1);
  }
  if (std::ranges::all_of(kSides, exists)) return;
  std::vector<Side> sides = vocabulary_sides(data.vocabulary);
  std::erase_if(sides, exists);
  write_vocabularies(dataset, sides, {.num_threads = options.num_threads}, inherited);
}

void dump_samples(const Dataset& dataset, const TextModel& text, const BuildOptions& options) {
  PipelineFactory factory(text.subwords);
  write_samples(PairReader::for_dataset(dataset, factory, &text.vocabularies), options);
}

}  // namespace onmt
