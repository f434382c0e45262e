#include "onmt/train/loss_watch.h"

#include <algorithm>
#include <cmath>

namespace onmt {

LossWatch::LossWatch(std::int64_t vocabulary, std::int64_t warmup_steps)
    : guessing_(std::log(static_cast<double>(vocabulary))), warmup_steps_(warmup_steps) {}

void LossWatch::add(std::int64_t step, double loss) {
  // Batches differ, and more so under random weights.
  constexpr double kNoise = 0.1;
  constexpr double kNoiseAtFirst = 1;
  first_ = first_.value_or(loss);
  const double bar = step > warmup_steps_ ? guessing_ + kNoise
                                          : std::max(guessing_ + kNoise, *first_ + kNoiseAtFirst);
  // A ruined model still gets the odd batch right.
  constexpr double kShareOfNewest = 0.1;
  recent_ = std::lerp(recent_.value_or(loss), loss, kShareOfNewest);
  last_ = std::max(loss, *recent_);
  bad_updates_ = last_ > bar ? bad_updates_ + 1 : 0;
}

double LossWatch::perplexity() const { return std::exp(std::min(last_, 100.0)); }

}  // namespace onmt
