#include "onmt/train/updater.h"

#include "onmt/base/log.h"
#include "onmt/device/transfer.h"

namespace onmt {
namespace {

// By then every pair goes alone and is recomputed.
constexpr int kMostHalvings = 12;

constexpr std::int64_t kLongestStreak = 10;
constexpr std::int64_t kStepsBeforeScaleGrows = 2000;

// Returns the learner's outcome.
std::vector<double> sum_gradients(Learner& learner, PassPlanner& planner,
                                  std::span<const Batch> batches, const Regime& regime,
                                  const Objective& objective, std::int64_t step) {
  for (int halvings = 0;; ++halvings) {
    try {
      learner.begin_update();
      for (const Batch& batch : batches) {
        for (const Pass& pass : planner.cut(batch, halvings)) {
          learner.learn(*learner.backend().kernels, pass, regime, objective);
        }
      }
      return download<double>(learner.outcome());
    } catch (const c10::OutOfMemoryError&) {
      if (halvings == kMostHalvings) throw;
      log::warning(
          "Step {}: out of memory, perhaps to another process; redoing it in smaller passes", step);
    }
  }
}

void note_non_finite(bool scales_loss, TrainingState& state) {
  state.steps_at_this_scale = 0;
  if (scales_loss && state.loss_scale > 1) {
    state.loss_scale /= 2;
    log::info("Step {}: fp16 overflowed, so the update is skipped and the loss scale is now {}",
              state.step, state.loss_scale);
    return;
  }
  log::warning("Step {}: the loss or its gradient is not finite, so the update is skipped",
               state.step);
  if (++state.non_finite_streak >= kLongestStreak) {
    throw Diverged(fmt::format("{} updates in a row were not finite", state.non_finite_streak));
  }
}

}  // namespace

Statistics run_update(const TrainConfig& config, Learner& learner, PassPlanner& planner,
                      std::span<const Batch> batches, TrainingState& state) {
  ++state.step;
  Statistics statistics;
  for (const Batch& batch : batches) statistics.count(batch);

  // One divisor for the whole update. OpenNMT-py leaves the end markers out of it.
  const std::int64_t divisor = config.update.normalization == Normalization::sents
                                   ? statistics.sentences
                                   : statistics.target_tokens - statistics.sentences;
  const bool scales_loss = learner.backend().dtype == at::kHalf;
  const double loss_scale = scales_loss ? state.loss_scale : 1;
  const Objective objective{static_cast<float>(config.update.label_smoothing),
                            static_cast<float>(loss_scale / static_cast<double>(divisor))};
  const std::vector<double> outcome = sum_gradients(
      learner, planner, batches, config.regime_at(state.step, state.seed), objective, state.step);
  statistics.add_losses(outcome);

  const double norm = outcome.back();
  if (!std::isfinite(norm + statistics.loss)) {
    note_non_finite(scales_loss, state);
    return std::isfinite(statistics.loss) ? statistics : Statistics();
  }
  ++state.optimizer_steps;
  learner.apply(norm, loss_scale, state);
  state.non_finite_streak = 0;
  if (scales_loss && ++state.steps_at_this_scale == kStepsBeforeScaleGrows) {
    state.loss_scale *= 2;
    state.steps_at_this_scale = 0;
  }
  return statistics;
}

}  // namespace onmt
