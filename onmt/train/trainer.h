#pragma once

#include "onmt/data/training_stream.h"
#include "onmt/device/ranks.h"
#include "onmt/train/reporter.h"
#include "onmt/train/start.h"

namespace onmt {

ModelSpec model_spec(const TrainConfig& config, std::int64_t source_vocabulary,
                     std::int64_t target_vocabulary);

// The training loop. Every rank runs it, and validates; only the first reports and saves.
class Trainer {
 public:
  // Plans the memory, sets up the model and tries the worst passes. The arguments must outlive it.
  Trainer(const TrainConfig& config, const Start& start, const Dataset& dataset,
          const TextModel& text, const ops::Backend& backend, std::int64_t memory_limit,
          Ranks& ranks);

  // Until a limit is reached. After a signal, it saves and returns the signal; otherwise 0.
  int run();

 private:
  void require_one_run();
  StreamSettings stream_settings() const;
  void require_disk_space() const;
  void make_room() const;
  bool is_finished() const;
  bool agree_to_go_on(int signal);
  bool take_step();
  void after_step();
  void validate_now();
  bool is_new_best() const;
  void save();
  void trust_checkpoint();
  std::string advice_after_divergence() const;

  const TrainConfig& config_;
  const Start& start_;
  const TextModel& text_;
  Ranks& ranks_;
  RunFiles files_;
  std::optional<ValidationStream> validation_data_;
  std::optional<Planner> planner_;
  std::optional<Learner> learner_;
  TrainingState state_;
  std::optional<TrainingStream> stream_;
  std::optional<Reporter> reporter_;
  std::optional<Validation> validation_;  // Of the current step.
  int stop_signal_ = 0;
  std::int64_t saved_step_ = 0;
  std::int64_t good_step_ = 0;  // Of the newest checkpoint whose weights gave a finite update.
  bool was_applied_ = false;    // Whether the last update was finite.
};

}  // namespace onmt
