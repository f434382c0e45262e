#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "onmt/data/corpus.h"
#include "onmt/text/text_codec.h"

namespace onmt {

struct ValidationBatch {
  struct Origin {
    std::int64_t line = 0;  // Counted from 1.
    std::string source;
    std::string reference;
  };

  Batch pairs;
  std::vector<Origin> origins;  // One for each pair.
};

// A validation corpus in batches of like length, the same on every pass and in bounded memory.
// No pair is too long; only one with an empty side is left out.
class ValidationStream {
 public:
  // Reads the corpus once, to find its faults before training starts. The corpus must outlive the
  // stream.
  ValidationStream(const Corpus& corpus, const DataOptions& options, const TextModel& text);

  const Corpus& corpus() const { return corpus_; }

  void for_each(const std::function<void(ValidationBatch)>& use) const;

  void for_each_reference(const std::function<void(std::string_view)>& use) const;

  std::int64_t size() const { return size_; }

  // In tokens, without special tokens.
  const Sided<std::int64_t>& longest() const { return longest_; }

  // With this corpus's own transforms, to detokenise its translations.
  const TextCodec& codec() const { return codec_; }

 private:
  // Nothing if a side is empty.
  std::optional<Pair> encode(std::int64_t index, const RawPair& raw) const;

  const Corpus& corpus_;
  TextCodec codec_;
  BatchLimit limit_;
  std::int64_t size_ = 0;
  Sided<std::int64_t> longest_{};
};

}  // namespace onmt
