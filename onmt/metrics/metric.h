#pragma once

#include <string_view>

namespace onmt {

// A corpus-level score against one reference, equal to sacreBLEU's with its default settings.
// It keeps counts only, so a corpus of any size can stream through it.
class Metric {
 public:
  virtual ~Metric() = default;

  // Takes one line of each, detokenised.
  virtual void add(std::string_view hypothesis, std::string_view reference) = 0;

  // In percent, over the lines added so far.
  virtual double score() const = 0;

  virtual bool higher_is_better() const { return true; }
};

}  // namespace onmt
