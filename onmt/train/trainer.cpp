#include "onmt/train/trainer.h"

#include <c10/core/InferenceMode.h>
#include <c10/util/accumulate.h>

#include <random>

#include "onmt/base/log.h"
#include "onmt/base/progress.h"
#include "onmt/base/random.h"
#include "onmt/base/signals.h"
#include "onmt/base/units.h"
#include "onmt/train/updater.h"

namespace onmt {
namespace {

using Clock = std::chrono::steady_clock;

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

bool is_due(std::int64_t step, std::int64_t every) { return every > 0 && step % every == 0; }

}  // namespace

ModelSpec model_spec(const TrainConfig& config, std::int64_t source_vocabulary,
                     std::int64_t target_vocabulary) {
  return {config.model,  source_vocabulary, target_vocabulary,
          config.frozen, config.alignment,  config.lora};
}

Trainer::Trainer(const TrainConfig& config, const Start& start, const Dataset& dataset,
                 const TextModel& text, const ops::Backend& backend, std::int64_t memory_limit,
                 Ranks& ranks)
    : config_(config), start_(start), text_(text), ranks_(ranks), files_(config.run.save_model) {
  const c10::InferenceMode without_autograd;
  if (dataset.validation) validation_data_.emplace(dataset, text);
  const ModelSpec spec =
      model_spec(config, text.vocabularies.src.size(), text.vocabularies.tgt.size());
  // The plan decides which pairs are too long, and on that the ranks must agree.
  const auto limit =
      static_cast<std::int64_t>(std::ranges::min(ranks.gather(static_cast<double>(memory_limit))));
  planner_.emplace(config, spec, backend, limit,
                   validation_data_ ? validation_data_->longest() : Lengths{1, 1});
  for (const std::string& line : planner_->plan().lines()) log::info("{}", line);

  learner_.emplace(config, spec, text.markers(), backend);
  state_ = start.restore(
      *learner_, static_cast<std::int64_t>(ranks.gather(std::random_device()() >> 1).front()));
  const Parameters& parameters = learner_->model().parameters();
  log::info("{} parameters, {} of them trained; vocabularies of {} and {}; seed {}",
            parameters.count(false), parameters.count(true), spec.source_vocabulary,
            spec.target_vocabulary, state_.seed);
  if (start.resumes()) {
    log::info("Resuming from {}", start.path());
    saved_step_ = state_.step;

  } else if (is_finished()) {
    throw InputError({start.path()},
                     fmt::format("it is at step {}, and train_steps counts from the start; raise "
                                 "train_steps, or count afresh with reset_optim: all",
                                 state_.step));
  }
  stream_.emplace(dataset, text, stream_settings(), start.data_cursor(dataset));
  planner_->try_worst_passes(*learner_);
  require_one_run();
  if (!ranks.is_first()) return;
  make_room();
  require_disk_space();
  reporter_.emplace(config, files_, memory_meter(backend.device),
                    start.resumes() ? std::optional(state_.step) : std::nullopt);
  reporter_->report_plan(planner_->plan(), parameters.count(false));
}

void Trainer::require_one_run() {
  const std::string run =
      fmt::format("{} {} {} {} {} {}", state_.step, state_.seed, stream_->cursor().to_json(),
                  learner_->model().parameters().count(true), config_.data.batch_size,
                  config_.batches_at(state_.step + 1));
  const std::vector<double> keys = ranks_.gather(static_cast<double>(derive_key_from_text(0, run)));
  if (std::ranges::count(keys, keys.front()) < ranks_.size()) {
    throw InputError(
        "the ranks differ in their config, corpora or checkpoint; every host must see the same "
        "files");
  }
}

StreamSettings Trainer::stream_settings() const {
  return {.seed = static_cast<std::uint64_t>(state_.seed),
          .longest = planner_->plan().longest,
          .epochs = config_.run.single_pass ? 1 : config_.run.train_epochs};
}

void Trainer::require_disk_space() const {
  const RunOptions& run = config_.run;
  if (run.keep_checkpoint == 0 || is_finished()) return;
  std::int64_t bytes = 0;
  for (const CheckpointTensor& tensor : learner_->tensors_to_save()) {
    bytes += c10::multiply_integers(tensor.shape) * std::int64_t{sizeof(float)};
  }
  std::int64_t count = 1;
  if (run.save_checkpoint_steps > 0) {
    count +=
        std::max<std::int64_t>(run.train_steps - state_.step - 1, 0) / run.save_checkpoint_steps;
  }
  // Besides those kept, there are the best and the one being written.
  if (run.keep_checkpoint > 0) {
    count = std::min(count, run.keep_checkpoint + 2 - std::ssize(files_.steps()));
  }
  files_.require_space(bytes, count);
}

// Checkpoints past our start belong to another history, which a later resume must not pick up.
void Trainer::make_room() const {
  const std::vector<std::int64_t> steps = files_.steps();
  if (steps.empty() || steps.back() <= start_.resumed_step()) return;
  log::warning("Checkpoints up to step {} were in this run's way, and are now in {}", steps.back(),
               files_.move_aside(start_.resumed_step()));
}

bool Trainer::is_finished() const {
  const std::int64_t last = config_.run.train_steps;
  return (last > 0 && state_.step >= last) || is_out_of_patience(config_.validation, state_);
}

// A signal to any rank stops all of them, and the first decides whether the run is finished.
bool Trainer::agree_to_go_on(int signal) {
  constexpr double kFinished = -1;
  const std::vector<double> votes =
      ranks_.gather(signal == 0 && is_finished() ? kFinished : signal);
  stop_signal_ = std::max(static_cast<int>(std::ranges::max(votes)), 0);
  return stop_signal_ == 0 && votes.front() != kFinished;
}

int Trainer::run() {
  const c10::InferenceMode without_autograd;
  const std::int64_t first = state_.step;
  if (!start_.is_fresh() && !start_.resumes()) validate_now();

  const GracefulScope signals;
  try {
    const std::int64_t last = config_.run.train_steps;
    Progress progress("Training", "steps", last > 0 ? std::optional(last) : std::nullopt,
                      state_.step);
    while (agree_to_go_on(signals.stop_signal()) && take_step()) {
      after_step();
      progress.advance();
    }
    if (reporter_) reporter_->report_training(state_.step, stream_->epochs());
    if (state_.step > first) {
      if (!validation_ && stop_signal_ == 0) validate_now();
      if (saved_step_ != state_.step || is_new_best()) save();
      if (was_applied_) trust_checkpoint();
    }
  } catch (const Diverged& error) {
    throw Diverged(fmt::format("training has diverged at step {}: {}. {}", state_.step,
                               error.what(), advice_after_divergence()));
  } catch (const c10::OutOfMemoryError&) {
    throw std::runtime_error(
        fmt::format("step {} is out of memory even one pair at a time: something else has taken "
                    "the device's memory. Free it, and go on with -resume",
                    state_.step));
  }

  stream_->log_accounts();
  if (is_out_of_patience(config_.validation, state_))
    log::info("Stopping early: validation no longer improves");
  if (state_.best_step > 0) log::info("Best checkpoint: {}", files_.checkpoint(state_.best_step));
  if (reporter_) {
    log::info("Ended at step {}. Peak memory: {}, of {} planned", state_.step,
              format_bytes(reporter_->peak_bytes()), format_bytes(planner_->plan().peak()));
  }
  return stop_signal_;
}

// False once the data has ended.
bool Trainer::take_step() {
  const Clock::time_point start = Clock::now();
  std::vector<Batch> batches;
  while (std::ssize(batches) < config_.batches_at(state_.step + 1)) {
    std::optional<Batch> batch = stream_->next();
    if (!batch) break;
    batches.push_back(*std::move(batch));
  }
  if (batches.empty()) return false;

  const std::int64_t applied = state_.optimizer_steps;
  Statistics statistics =
      run_update(config_, *learner_, planner_->training(), ranks_, batches, state_);
  was_applied_ = state_.optimizer_steps > applied;
  statistics.seconds = seconds_since(start);
  if (reporter_) reporter_->add_update(statistics);
  validation_.reset();
  return true;
}

void Trainer::after_step() {
  const ValidationOptions& validation = config_.validation;
  if (was_applied_) trust_checkpoint();
  if (reporter_ && is_due(state_.step, config_.run.report_every))
    reporter_->report_training(state_.step, stream_->epochs());
  if (is_due(state_.step, validation.valid_steps)) validate_now();
  if (validation_) update_patience(validation, *validation_, state_);
  // Early stopping is pointless unless the best weights are kept.
  if (is_due(state_.step, config_.run.save_checkpoint_steps) ||
      (validation.early_stopping > 0 && is_new_best())) {
    save();
  }
}

void Trainer::validate_now() {
  if (!validation_data_) return;
  const Clock::time_point start = Clock::now();
  validation_ =
      validate(config_, *learner_, *planner_, *validation_data_, text_.markers(), state_.step);
  validation_->statistics.seconds = seconds_since(start);
  if (reporter_) reporter_->report_validation(state_.step, *validation_);
}

bool Trainer::is_new_best() const {
  if (!validation_) return false;
  const double merit = validation_->merit(config_.validation.early_stopping_criteria.front());
  return state_.best_step == 0 || merit > state_.best_checkpoint_score;
}

void Trainer::save() {
  if (config_.run.keep_checkpoint == 0 || !ranks_.is_first()) return;
  if (!std::isfinite(flat_norm(learner_->model().parameters().flat_master()).item<float>())) {
    throw Diverged("the weights are no longer finite");
  }
  if (is_new_best()) {
    state_.best_step = state_.step;
    state_.best_checkpoint_score =
        validation_->merit(config_.validation.early_stopping_criteria.front());
  }
  state_.data_cursor = stream_->cursor().to_json();

  const std::string path = files_.checkpoint(state_.step);
  log::info("Saving checkpoint {}", path);
  write_checkpoint(path, {config_.options.values(), text_, learner_->tensors_to_save(), state_});
  saved_step_ = state_.step;
}

// Weights can be finite and yet too large to give a finite update. So a checkpoint pushes earlier
// ones out of the rotation only once training has gone on from it, or has ended well.
void Trainer::trust_checkpoint() {
  if (good_step_ == saved_step_) return;
  good_step_ = saved_step_;
  const int keep = config_.run.keep_checkpoint;
  if (keep > 0 && ranks_.is_first()) files_.prune(good_step_, keep, state_.best_step);
}

std::string Trainer::advice_after_divergence() const {
  constexpr const char* kRemedy = "a lower learning_rate, or with max_grad_norm";
  if (good_step_ == 0) return fmt::format("Start again with {}", kRemedy);
  return fmt::format("The last good checkpoint is {}; give it to -train_from with {}",
                     files_.checkpoint(good_step_), kRemedy);
}

}  // namespace onmt
