#pragma once

#include "onmt/data/quality/clean_options.h"
#include "onmt/data/quality/length_ratio.h"
#include "onmt/data/quality/seen_pairs.h"
#include "onmt/data/quality/swap_detector.h"

namespace onmt {

// Finds the flaws that a pair shows by itself, with thresholds from a sample of its corpus. If that
// has tags for several language pairs, no language, script or ratio is taken for the right one.
class PairRules {
 public:
  // `validation` may be null, and must otherwise outlive the rules.
  PairRules(const CorpusSample& sample, const CleanOptions& options,
            const ValidationSentences* validation);

  Flaws judge(const MeasuredPair& pair) const;

  const LengthRatio& ratio() const { return ratio_; }

  // The thresholds in force, as the flags that would set them.
  std::string flags() const;

 private:
  bool is_in_script(const MeasuredPair& pair, Side side) const;

  const ValidationSentences* validation_;
  std::optional<SwapDetector> swaps_;
  LengthRatio ratio_;
  std::optional<double> max_ratio_;
  Sided<std::vector<std::size_t>> scripts_;  // Empty if any will do.
};

}  // namespace onmt
