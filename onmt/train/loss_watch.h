#pragma once

#include <cstdint>
#include <optional>

namespace onmt {

// Notices a model that predicts worse than a uniform guess would. A run can be ruined like that
// without any number becoming infinite.
class LossWatch {
 public:
  // Up to `warmup_steps`, a model may still be as bad as its random weights made it.
  LossWatch(std::int64_t vocabulary, std::int64_t warmup_steps);

  // Takes an update's unsmoothed loss for each token.
  void add(std::int64_t step, double loss);

  // How many of the latest updates, in a row, were worse than guessing.
  std::int64_t bad_updates() const { return bad_updates_; }
  double perplexity() const;

 private:
  double guessing_;
  std::int64_t warmup_steps_;
  std::optional<double> first_;
  std::optional<double> recent_;  // A moving average.
  double last_ = 0;
  std::int64_t bad_updates_ = 0;
};

}  // namespace onmt
