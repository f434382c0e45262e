#pragma once

#include "onmt/base/signals.h"
#include "onmt/data/training_stream.h"
#include "onmt/ranks/ranks.h"
#include "onmt/train/checkpoint_keeper.h"
#include "onmt/train/loss_watch.h"
#include "onmt/train/reporter.h"
#include "onmt/train/start.h"

namespace onmt {

ModelSpec model_spec(const TrainConfig& config, std::int64_t source_vocabulary,
                     std::int64_t target_vocabulary);

// The training loop. Every rank runs it, and validates; only the first reports and saves.
class Trainer {
 public:
  // Plans the memory, sets up the model and tries the worst micro-batches. The arguments must
  // outlive it.
  Trainer(const TrainConfig& config, const Start& start, const Dataset& dataset,
          const TextModel& text, const ops::Backend& unchecked, std::int64_t memory_limit,
          Ranks& ranks);

  // Until a limit is reached. After a signal, it saves and returns the signal; otherwise 0. An
  // error that has left the weights whole, such as one in the data, is thrown after a save.
  int run();

 private:
  void require_one_run();
  StreamSettings stream_settings() const;
  bool is_finished() const { return config_.is_finished_at(state_); }
  void train(const GracefulScope& signals);
  void keep_any_error(const std::function<void()>& work);
  std::vector<Batch> next_batches();
  bool agree_to_go_on(int signal, bool has_batches);
  void take_step(std::span<const Batch> batches, std::chrono::steady_clock::time_point start);
  void after_step();
  Lengths longest_validation_pair() const;
  void validate_now();
  bool is_new_best() const;
  void save();
  void save_as_survivor();
  void report_best();
  void trust_checkpoint();
  void warn_of_bad_loss() const;
  void report_end() const;

  const TrainConfig& config_;
  const Start& start_;
  const TextModel& text_;
  Ranks& ranks_;
  CheckpointKeeper checkpoints_;
  std::vector<ValidationStream> validation_data_;
  std::unique_ptr<Planner> planner_;
  std::optional<Learner> learner_;
  TrainingState state_;
  std::optional<TrainingStream> stream_;
  std::optional<Reporter> reporter_;
  std::optional<Validation> validation_;  // Of the current step.
  LossWatch loss_watch_;
  DataCursor cursor_;  // After the last step. The stream may be ahead, by batches that went unused.
  int stop_signal_ = 0;
  std::exception_ptr error_;
  bool has_any_rank_failed_ = false;
  bool was_applied_ = false;  // Whether the last update was finite.
};

}  // namespace onmt
