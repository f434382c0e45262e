#include "onmt/checkpoint/training_state.h"

#include <nlohmann/json.hpp>

namespace onmt {

// A field that an earlier release did not write keeps its default.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(TrainingState, step, optimizer_steps, seed,
                                                data_cursor, loss_scale, steps_at_this_scale,
                                                non_finite_streak, best_scores, worse_validations,
                                                stalled_validations, best_step,
                                                best_checkpoint_score)

std::string TrainingState::to_json() const { return nlohmann::json(*this).dump(); }

TrainingState TrainingState::from_json(const std::string& text) {
  return nlohmann::json::parse(text).get<TrainingState>();
}

}  // namespace onmt
