#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace onmt {

// Where a run stood, apart from its tensors.
struct TrainingState {
  std::int64_t step = 0;
  std::int64_t optimizer_steps = 0;  // Fewer, after skipped updates or a reset.
  std::int64_t seed = -1;            // Negative if unknown.
  std::string data_cursor;           // Empty if unknown.

  double loss_scale = 65536;
  std::int64_t steps_at_this_scale = 0;
  std::int64_t non_finite_streak = 0;

  // Stands for all that decides the scores below, which can be compared only with others of its
  // kind. If it is 0, the values of some options stand for it.
  std::int64_t contest = 0;
  std::map<std::string, std::string> contest_options;

  // By criterion, signed so that higher is better. The perplexity that went with them breaks ties.
  std::map<std::string, double> best_scores;
  double best_scores_tie_break = 0;
  std::int64_t worse_validations = 0;
  std::int64_t stalled_validations = 0;
  std::int64_t best_step = 0;  // Of the best checkpoint; 0 if none was validated.
  double best_checkpoint_score = 0;
  double best_checkpoint_tie_break = 0;
  std::vector<std::int64_t> former_best_steps;  // Of earlier contests.

  // How the model of train_from validated, by the criterion of the best, until a checkpoint does
  // better. It has one entry or none.
  std::map<std::string, double> scores_to_beat;

  std::string to_json() const;
  static TrainingState from_json(const std::string& text);
  bool operator==(const TrainingState&) const = default;
};

// Warns if the run's best checkpoint is no better than the model that it started from.
void warn_unless_start_is_beaten(const TrainingState& state);

}  // namespace onmt
