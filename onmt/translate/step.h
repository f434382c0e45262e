#pragma once

#include <list>

#include "onmt/translate/inference_model.h"

// One decoding step of some jobs.
namespace onmt {

// A job while it runs.
struct Slot {
  Slot(Job taken, const Footprint& footprint) : job(std::move(taken)), footprint(footprint) {}
  Slot(const Slot&) = delete;
  Slot& operator=(const Slot&) = delete;

  const SearchRules& rules() const { return *job.rules; }
  const Beam& beam() const { return search.beam(); }

  void fail_for_nan() {
    error = std::make_exception_ptr(
        std::runtime_error("the model's output is not a number: its weights are damaged, or "
                           "overflow in this precision"));
  }

  Job job;
  Footprint footprint;  // Its `prefill` is 0 once that is done.
  Search search{job.request, *job.rules};
  std::unique_ptr<Sequence> sequence;
  std::exception_ptr error;
};

using Slots = std::list<Slot>;

// With `whole_beams`, every sentence has beam_size rows.
inline std::vector<StepRow> step_rows(const Slots& slots, bool whole_beams) {
  std::vector<StepRow> rows;
  for (const Slot& slot : slots) {
    const std::int64_t count =
        whole_beams ? slot.rules().options.beam_size : std::ssize(slot.beam().live);
    for (int place = 0; place < count; ++place)
      rows.push_back({&slot.search, slot.sequence.get(), place});
  }
  return rows;
}

// The general way: the host reads each hypothesis's best tokens, and every Search picks its own.
void step_on_host(DecodingState& state, Slots& slots, at::Device device);

// How many steps the device can take by itself for these slots; 0 if they need the general way.
std::int64_t steps_on_device(const InferenceModel& model, const Slots& slots);
void step_on_device(DecodingState& state, Slots& slots, at::Device device, std::int64_t steps);

}  // namespace onmt
