#include "onmt/checkpoint/training_state.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "onmt/base/log.h"

namespace onmt {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TrainingState, step, optimizer_steps, seed, data_cursor,
                                   loss_scale, steps_at_this_scale, non_finite_streak, best_scores,
                                   worse_validations, stalled_validations, best_step,
                                   best_checkpoint_score, scores_to_beat, contest, contest_options,
                                   former_best_steps, best_scores_tie_break,
                                   best_checkpoint_tie_break)

std::string TrainingState::to_json() const { return nlohmann::json(*this).dump(); }

TrainingState TrainingState::from_json(const std::string& text) {
  return nlohmann::json::parse(text).get<TrainingState>();
}

void warn_unless_start_is_beaten(const TrainingState& state) {
  if (state.best_step == 0) return;
  for (const auto& [criterion, score] : state.scores_to_beat) {
    log::warning(
        "No checkpoint beats the starting model, whose {} is {:.4g}; the best has {:.4g}. Keep the "
        "model of train_from, or try another learning_rate",
        criterion, std::abs(score), std::abs(state.best_checkpoint_score));
  }
}

}  // namespace onmt
