#include "onmt/train/updater.h"

#include "onmt/base/log.h"
#include "onmt/device/faults.h"
#include "onmt/device/transfer.h"
#include "onmt/train/gradient_sum.h"

namespace onmt {
namespace {

// By then every pair goes alone and is recomputed.
constexpr int kMostHalvings = 12;

constexpr std::int64_t kLongestStreak = 10;
constexpr std::int64_t kStepsBeforeScaleGrows = 2000;

// This rank's batches, joined `at_once` at a time.
std::vector<Batch> own_batches(std::span<const Batch> batches, const Ranks& ranks, int at_once) {
  std::vector<Batch> own;
  int taken = 0;
  for (std::size_t index = ranks.rank(); index < batches.size(); index += ranks.size()) {
    if (taken++ % at_once == 0) own.emplace_back();
    own.back().insert(own.back().end(), batches[index].begin(), batches[index].end());
  }
  if (at_once == 1) return own;
  // A micro-batch is sized by its longest pair, so like lengths go together.
  for (Batch& batch : own) {
    std::ranges::stable_sort(batch, std::greater(), [](const Pair& pair) {
      return std::max(pair.src.size(), pair.tgt.size());
    });
  }
  return own;
}

// Leaves the gradients and losses of all ranks in the learner, unless one has run out of memory.
bool sum_gradients(Learner& learner, Ranks& ranks, std::span<const MicroBatch> micro_batches,
                   const TrainingMode& mode, Objective objective) {
  GradientSum sum(ranks, learner.model().parameters());
  bool ran_out = false;
  try {
    learner.begin_update();
    for (const MicroBatch& micro_batch : micro_batches) {
      if (&micro_batch == &micro_batches.back()) {
        objective.on_final = [&](std::size_t index) { sum.send_from_parameter(index); };
      }
      learner.learn(*learner.backend().kernels, micro_batch, mode, objective);
    }
  } catch (const c10::Error& error) {
    if (!is_out_of_memory(error)) throw;
    ran_out = true;
  }
  sum.finish(learner.losses());  // In any case, since the other ranks wait for it.
  return !ranks.any(ran_out);
}

std::vector<MicroBatch> cut_all(MicroBatchPlanner& planner, std::span<const Batch> batches,
                                int halvings) {
  std::vector<MicroBatch> micro_batches;
  for (const Batch& batch : batches)
    std::ranges::copy(planner.cut(batch, halvings), std::back_inserter(micro_batches));
  return micro_batches;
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

Statistics run_update(Learner& learner, MicroBatchPlanner& planner, Ranks& ranks,
                      std::span<const Batch> batches, TrainingState& state) {
  const LearningOptions& options = learner.options();
  ++state.step;
  Statistics statistics;
  for (const Batch& batch : batches) statistics.count(batch);

  // One divisor for the whole update. OpenNMT-py leaves the end tokens out of it.
  const std::int64_t divisor = options.update.normalization == Normalization::sents
                                   ? statistics.sentences
                                   : statistics.target_tokens - statistics.sentences;
  const bool scales_loss = learner.backend().dtype == at::kHalf;
  const double loss_scale = scales_loss ? state.loss_scale : 1;
  const Objective objective{static_cast<float>(options.update.label_smoothing),
                            static_cast<float>(loss_scale / static_cast<double>(divisor))};
  const TrainingMode mode = options.mode_at(state.step, state.seed);
  const std::vector<Batch> own = own_batches(batches, ranks, options.update.batches_merged());
  for (int halvings = 0;
       !sum_gradients(learner, ranks, cut_all(planner, own, halvings), mode, objective);
       ++halvings) {
    TORCH_CHECK_WITH(OutOfMemoryError, halvings < kMostHalvings, "even one pair at a time");
    log::warning(
        "Step {}: out of memory, perhaps to another process; redoing it in smaller micro-batches",
        state.step);
  }
  const std::vector<double> outcome = download<double>(learner.outcome());
  statistics.add_losses(outcome);
  for (std::size_t index = 0; index < learner.terms().size(); ++index)
    statistics.terms[learner.terms()[index]->name()] = outcome[ops::Loss::kColumns + index];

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
