#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "onmt/data/corpus.h"
#include "onmt/text/subword_learning.h"
#include "onmt/text/text_model.h"

namespace onmt {

struct BuildOptions {
  std::string save_data;
  bool overwrite = false;
  std::optional<std::int64_t> n_sample;
  bool dump_samples = false;
  std::optional<int> num_threads;
  bool learn_subwords = false;
  int learn_subwords_size = 32000;
  SentencePieceOptions sentencepiece;

  void describe(OptionSet& option);
};

// What onmt_build_vocab does. Files that are in the way are found before any corpus is read.
// `inherited` are the subword models to use where the config names none.
void build_vocabulary(const DataOptions& data, const BuildOptions& options,
                      const Sided<SubwordSpec>& inherited = {});

// For onmt_train: makes whichever of the subword model and the vocabulary has no file yet, from
// all lines. Never replaces a file.
void build_missing_vocabulary(const Dataset& dataset, const BuildOptions& options,
                              const Sided<SubwordSpec>& inherited = {});

// Writes the first n_sample transformed pairs of each training corpus, or all if that is unset or
// -1, to sample/<corpus>.sample.src and .tgt beside save_data.
void dump_samples(const Dataset& dataset, const TextModel& text, const BuildOptions& options);

}  // namespace onmt
