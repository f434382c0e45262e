#pragma once

#include "onmt/data/quality/sample.h"

namespace onmt {

// Tells a corpus's two languages apart by naive Bayes over runs of four bytes. It learns them from
// the corpus, so it works for any two, and finds nothing if both sides are in one language.
class SwapDetector {
 public:
  explicit SwapDetector(const CorpusSample& sample);

  // Whether the source reads like most targets, and the target like most sources.
  bool is_swapped(const Sided<std::string>& text) const;

 private:
  void learn(const CorpusSample& sample);

  // Above 0 if the line is more like a source than a target: the mean log-odds of its runs.
  double leaning(std::string_view line) const;

  std::vector<float> log_odds_;  // By a run's hash.
};

}  // namespace onmt
