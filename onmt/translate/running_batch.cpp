#include "onmt/translate/running_batch.h"

namespace onmt {
namespace {

void end_job(Slots& slots, Slots::iterator slot, JobResult result) {
  const auto on_end = std::move(slot->job.on_end);
  slots.erase(slot);
  on_end(std::move(result));
}

}  // namespace

RunningBatch::RunningBatch(const InferenceModel& model, const Limits& limits)
    : model_(model), limits_(limits), state_(model.new_state(cache_bytes())) {}

// The rest is for the activations. A job that runs alone needs so few that its cache may take all.
std::int64_t RunningBatch::cache_bytes() const {
  return limits_.most_jobs == 1 ? limits_.memory : limits_.memory / 3 * 2;
}

std::int64_t RunningBatch::size() const {
  std::int64_t count = 0;
  for (const Lane& lane : lanes_) count += std::ssize(lane.slots);
  return count;
}

std::int64_t RunningBatch::rows(int lane) const {
  std::int64_t count = 0;
  for (const Slot& slot : lanes_[lane].slots)
    count +=
        slot.job.kind == JobKind::translate ? slot.rules().options.beam_size : slot.job.length();
  return count;
}

std::int64_t RunningBatch::tokens(int lane) const {
  std::int64_t count = 0;
  for (const Slot& slot : lanes_[lane].slots) count += slot.job.tokens();
  return count;
}

std::optional<int> RunningBatch::next_lane(Priority priority) const {
  const int level = static_cast<int>(priority);
  for (int turn = turns_[level]; turn < turns_[level] + kLanesPerPriority; ++turn) {
    if (const int lane = level * kLanesPerPriority + turn % kLanesPerPriority; size(lane) > 0)
      return lane;
  }
  return std::nullopt;
}

bool RunningBatch::has_room_for(const Job& job, Footprint load) const {
  const Slots& slots = lanes_[job.lane()].slots;
  if (size() >= limits_.most_jobs) return size() == 0;
  if (slots.empty()) return true;
  const auto length_of = [](const Job& each) {
    return std::max(std::ssize(each.request.source),
                    each.kind == JobKind::translate ? 0 : std::ssize(each.request.prefix));
  };
  std::int64_t longest = length_of(job);
  for (const Slot& slot : slots) {
    longest = std::max(longest, length_of(slot.job));
    load.expected_cache += slot.footprint.expected_cache;
    load.prefill += slot.footprint.prefill;
    load.step += slot.footprint.step;
  }
  // These two settings apply to the logits of a whole step.
  const SearchRules& theirs = slots.front().rules();
  return job.rules->removed == theirs.removed &&
         job.rules->options.avg_raw_probs == theirs.options.avg_raw_probs &&
         (std::ssize(slots) + 1) * (limits_.batch.type == BatchType::sents ? 1 : longest) <=
             limits_.batch.size &&
         load.expected_cache <= std::min(cache_bytes(), limits_.usual_cache) &&
         std::max(load.prefill, load.step) <= limits_.memory - cache_bytes();
}

bool RunningBatch::add(Job& job) {
  Lane& lane = lanes_[job.lane()];
  const Footprint footprint = model_.footprint(job);
  const bool fits = has_room_for(job, footprint);
  lane.size_when_full = fits ? std::numeric_limits<std::int64_t>::max() : std::ssize(lane.slots);
  if (!fits) return false;
  if (limits_.most_jobs == 1)
    state_ = model_.new_state(cache_bytes());  // Growing needs room for both.
  lane.slots.emplace_back(std::move(job), footprint);
  return true;
}

// The newest background job goes first. Its search starts again later, and comes to the same
// result. The oldest of each priority stays if it can, so that neither goes round in circles.
void RunningBatch::evict_one() {
  Lane& urgent = lanes_[Job().lane()];
  Lane& patient = lanes_[Job{.priority = Priority::background}.lane()];
  TORCH_CHECK_WITH(OutOfMemoryError, urgent.slots.size() + patient.slots.size() > 1,
                   "the KV cache cannot hold one sentence");
  Lane& lane = patient.slots.size() > 1 || urgent.slots.size() == 1 ? patient : urgent;
  evicted_.insert(evicted_.begin(), std::move(lane.slots.back().job))->was_evicted = true;
  lane.slots.pop_back();
  lane.size_when_full = std::ssize(lane.slots);
}

void RunningBatch::run_forced(Slots& slots) {
  Batch pairs;
  for (const Slot& slot : slots)
    pairs.push_back({slot.job.request.source, slot.job.request.prefix});
  const Slot& first = slots.front();
  for (std::vector<float>& values :
       model_.run_forced(first.job.kind, pairs, first.rules().special_ids))
    end_job(slots, slots.begin(), {.values = std::move(values)});
}

void RunningBatch::prefill(Slots& slots) {
  if (slots.back().footprint.prefill == 0) return;
  std::int64_t expected = 0;
  for (const Slot& slot : slots) expected += slot.footprint.expected_cache;
  const std::int64_t most = slots.front().footprint.most_cache;
  state_->expect(limits_.most_jobs == 1 && most <= limits_.memory ? most : expected);

  const auto is_started = [&](Slot& slot) {
    return slot.sequence || (slot.sequence = state_->start(slot.job.request));
  };
  while (!std::ranges::all_of(slots, is_started)) evict_one();
  std::vector<Sequence*> sequences;
  for (const Slot& slot : slots) sequences.push_back(slot.sequence.get());
  state_->prefill(sequences);
  for (Slot& slot : slots) slot.footprint.prefill = 0;
}

void RunningBatch::decode(Slots& slots) {
  const std::int64_t steps = steps_on_device(model_, slots);
  const auto has_room = [&](Slot& slot) {
    return slot.sequence->make_room(slot.beam(), std::max<std::int64_t>(steps, 1));
  };
  while (!std::ranges::all_of(slots, has_room)) evict_one();
  if (slots.empty()) return;
  const at::Device device = model_.backend().device;
  steps > 0 ? step_on_device(*state_, slots, device, steps) : step_on_host(*state_, slots, device);

  for (auto next = slots.begin(); next != slots.end();) {
    const auto slot = next++;
    if (slot->error) {
      end_job(slots, slot, {.error = slot->error});
    } else if (slot->search.done()) {
      end_job(slots, slot, {std::move(slot->search).results()});
    } else if (slot->job.stop.stop_requested()) {
      end_job(slots, slot, {.error = std::make_exception_ptr(Cancelled())});
    }
  }
}

std::vector<Job> RunningBatch::step(int lane) {
  Slots& slots = lanes_[lane].slots;
  if (slots.front().job.kind == JobKind::translate) {
    // The other activations are only estimated, so they refuse no job that runs alone.
    const auto element = static_cast<std::int64_t>(c10::elementSize(model_.backend().dtype));
    TORCH_CHECK_WITH(OutOfMemoryError,
                     rows(lane) * slots.front().rules().vocabulary * element <= limits_.memory,
                     "a step's logits do not fit");
    prefill(slots);
    decode(slots);
  } else {
    run_forced(slots);
  }
  turns_[lane / kLanesPerPriority] = lane % kLanesPerPriority + 1;
  return std::exchange(evicted_, {});
}

std::vector<Job> RunningBatch::take_jobs() {
  std::vector<Job> jobs;
  for (Lane& lane : lanes_) {
    for (Slot& slot : std::exchange(lane.slots, {})) jobs.push_back(std::move(slot.job));
  }
  std::ranges::move(std::exchange(evicted_, {}), std::back_inserter(jobs));
  return jobs;
}

}  // namespace onmt
