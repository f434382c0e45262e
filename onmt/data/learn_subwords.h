#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "onmt/data/corpus.h"
#include "onmt/text/subword_learning.h"
#include "onmt/text/tokenizer/settings.h"

namespace onmt {

// What onmt_tokenize would go by on this side.
TokenizerSettings tokenizer_settings(const DataOptions& options, Side side);

// A subword model that a config names, and the sides that it serves.
struct SubwordTask {
  std::string path;
  SubwordType type = SubwordType::none;
  std::vector<Side> sides;
};

// One joint model, unless the sides name different files and share no vocabulary.
std::vector<SubwordTask> subword_tasks(const DataOptions& options);

// Learns from the first `n_sample` lines of each training corpus, or all if it is -1. More text
// than a learner needs is thinned at random, which bounds time and memory.
void learn_subwords(const Dataset& dataset, const SubwordTask& task, int size,
                    const SentencePieceOptions& options, std::int64_t n_sample);

// Throws InputError unless the task's file has as many subwords as this size would give.
void require_size(const Dataset& dataset, const SubwordTask& task, int size,
                  const SentencePieceOptions& options);

}  // namespace onmt
