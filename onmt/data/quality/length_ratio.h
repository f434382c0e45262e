#pragma once

#include "onmt/data/quality/sample.h"

namespace onmt {

// How the lengths of a corpus's two sides relate, in bytes, among its good pairs.
class LengthRatio {
 public:
  explicit LengthRatio(const CorpusSample& sample);

  // Of target to source.
  double usual() const { return usual_; }

  // The logarithm of the factor by which a pair's target is longer than usual. It is damped for
  // short pairs, which vary more.
  double excess(const MeasuredPair& pair) const;

  // The standard deviation of that.
  double spread() const { return spread_; }

 private:
  double usual_ = 1;
  double spread_ = 0;
};

}  // namespace onmt
