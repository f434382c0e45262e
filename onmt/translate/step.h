#pragma once

#include <list>

#include "onmt/translate/decoder_cache.h"
#include "onmt/translate/job.h"
#include "onmt/translate/next_tokens.h"

// One decoding step of all the sentences in a decoder.
namespace onmt {

// A job while it is in a decoder.
struct Slot {
  explicit Slot(Job taken) : job(std::move(taken)), search(job.request, *job.rules) {}
  Slot(const Slot&) = delete;
  Slot& operator=(const Slot&) = delete;

  const SearchRules& rules() const { return *job.rules; }
  std::int64_t beam() const { return rules().options.beam_size; }

  // The rows for the next `steps` steps, a beam's worth for each.
  std::int64_t use_rows(std::int64_t steps) {
    const RowRun before =
        std::exchange(spare, {spare.first + steps * beam(), spare.count - steps * beam()});
    return before.first;
  }

  Job job;
  Search search;  // Refers to the job.
  RowRun source;  // Empty until the source has been encoded.
  std::vector<RowRun> target;
  RowRun spare;  // The end of the last target run, which no step has written yet.
  std::exception_ptr error;
};

using Slots = std::list<Slot>;

// One hypothesis in a step.
struct StepRow {
  Slot* slot;
  const Hypothesis* hypothesis;
  std::int32_t cache_row;  // Where the step writes its keys and values.
  bool is_live;            // Otherwise it only fills up its beam.
};

// Runs the models for a list of hypotheses.
class StepModels {
 public:
  // The slots must agree on their removed tokens and on avg_raw_probs, and have rows for `steps`
  // steps, which this uses up. With `whole_beams`, every sentence has beam_size rows.
  StepModels(const Ensemble& ensemble, const DecoderCache& cache, Slots& slots, std::int64_t steps,
             bool whole_beams);

  const std::vector<StepRow>& rows() const { return rows_; }
  at::Device device() const { return ensemble_.backend.device; }

  // The cache rows that each hypothesis sees of its own past, with room for `steps_ahead` more.
  ops::CachedAttention own_past(std::int64_t window, std::int64_t steps_ahead) const;

  // `prepare` first adapts `step` to the model of the given index.
  NextTokens run(const std::function<void(std::size_t)>& prepare = {});

  // The models' inputs. All is set but `step.self`.
  PackedTokens last;
  DecodingStep step;

 private:
  const Ensemble& ensemble_;
  const DecoderCache& cache_;
  const SearchRules& rules_;
  std::vector<StepRow> rows_;
  Tensor removed_;
};

// [lists, longest] int64, filled up with -1. Undefined if all the lists are empty.
Tensor token_table(const std::vector<TokenIds>& lists, at::Device device);

// For a slot whose scores have come out as NaN.
std::exception_ptr not_a_number();

// The general way: the host reads each hypothesis's best tokens, and every Search picks its own.
void step_on_host(const Ensemble& ensemble, const DecoderCache& cache, Slots& slots);

// How many steps the device can take by itself for these slots; 0 if they need the general way.
std::int64_t steps_on_device(const Ensemble& ensemble, const Slots& slots);
void step_on_device(const Ensemble& ensemble, const DecoderCache& cache, Slots& slots,
                    std::int64_t steps);

}  // namespace onmt
