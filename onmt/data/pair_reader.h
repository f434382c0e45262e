#pragma once

#include <optional>
#include <vector>

#include "onmt/data/corpus.h"

namespace onmt {

// A training pair after its transforms, or the reason why there is none.
struct Prepared {
  Example tokens;
  std::vector<Link> links;
  bool truncated = false;
  std::optional<Drop> drop;
  std::string filter_reason;
  Side faulty_side = Side::src;
};

// Reads one corpus's pairs as training sees them. Threads can share one.
class PairReader {
 public:
  // One for each training corpus. `vocabularies` is null while they are being counted.
  // Readers that are `reversed` take the target file as the source.
  static std::vector<PairReader> for_dataset(const Dataset& dataset, PipelineFactory& factory,
                                             const Sided<Vocabulary>* vocabularies,
                                             bool reversed = false);

  // Sampling and noise follow from `key` alone.
  Prepared read(std::int64_t index, std::uint64_t key) const;

  // The corpus's side that is read as this one, and the other way round.
  Side file_of(Side side) const { return (side == Side::src) != reversed_ ? Side::src : Side::tgt; }

  const Corpus& corpus() const { return *corpus_; }
  const Pipeline& pipeline() const { return pipeline_; }

 private:
  PairReader(const Corpus& corpus, Pipeline pipeline, const TrainingTransformOptions& options,
             bool reversed);

  const Corpus* corpus_;
  Pipeline pipeline_;
  Sided<int> truncation_;  // 0 is none.
  bool reversed_;
};

}  // namespace onmt
