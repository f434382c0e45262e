#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace onmt {

// A corpus-level score, equal to sacreBLEU's with its default settings. It is a function of counts
// that add up over lines, so a corpus of any size can stream through it, and be resampled.
class Metric {
 public:
  using Counts = std::vector<double>;
  using References = std::span<const std::string_view>;

  virtual ~Metric() = default;

  // Of one line, detokenised, against one or more references. There are always equally many.
  virtual Counts count(std::string_view hypothesis, References references) const = 0;

  // In percent, from the sum of some lines' counts.
  virtual double score_of(std::span<const double> counts) const = 0;

  // These two are spelt as sacreBLEU spells them: its name for the score, and the fields of its
  // signature that are the metric's own.
  virtual std::string name() const = 0;
  virtual std::string settings() const = 0;

  // Adds a line to a running sum, whose score is then score().
  void add(std::string_view hypothesis, std::string_view reference);
  double score() const { return sum_.empty() ? 0 : score_of(sum_); }

 private:
  Counts sum_;
};

// An empty sum takes the size of the term.
void add_counts(Metric::Counts& sum, std::span<const double> term);

}  // namespace onmt
