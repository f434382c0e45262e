#include <ATen/ATen.h>

#include <numeric>

#include "onmt/device/slow_path.h"
#include "onmt/translate/device_beams.h"
#include "onmt/translate/step.h"

namespace onmt {
namespace {

using BeamChoices = std::vector<std::vector<Candidate>>;

// [steps * rows, most] int64: what each row may not choose at each of the next steps.
at::Tensor bans_ahead(std::span<const StepRow> rows, std::int64_t steps, at::Device device) {
  std::vector<TokenIds> banned;
  for (std::int64_t ahead = 0; ahead < steps; ++ahead) {
    for (const StepRow& row : rows) {
      banned.push_back(row.search->banned_at(row.search->beam().steps + ahead));
    }
  }
  return token_table(banned, device);
}

// Takes a sentence's Search through the steps that the device has taken. The two number hypotheses
// differently: the device keeps all of a beam's places, dead ones too, while Search lists only the
// live hypotheses. `places` holds the device's place of each of those.
void replay(const BeamChoices& choices, std::size_t first, const ModelStep& model, Slot& slot) {
  Search& search = slot.search;
  const int beam = slot.rules().options.beam_size;
  std::vector<int> places(search.beam().live.size());
  std::iota(places.begin(), places.end(), 0);

  for (int step = 0; step < std::ssize(choices) && !search.done(); ++step) {
    std::vector<StateId> states(places.size());
    std::ranges::transform(places, states.begin(),
                           [&](int place) { return model.state_of(first + place, step); });
    std::vector<Candidate> picks;
    std::vector<int> next_places;
    bool are_numbers = true;
    for (int place = 0; place < beam; ++place) {
      const Candidate& choice = choices[step][first + place];
      are_numbers &= !std::isnan(choice.log_prob);
      const auto parent = std::ranges::find(places, choice.parent);
      if (parent == places.end()) continue;  // It extends a dead place.
      picks.push_back({static_cast<int>(parent - places.begin()), choice.token, choice.log_prob});
      if (choice.token != slot.rules().special_ids.end) next_places.push_back(place);
    }
    if (!are_numbers || picks.empty()) return slot.fail_for_nan();
    search.extend(picks, states);
    places = std::move(next_places);
  }
}

}  // namespace

std::int64_t steps_on_device(const InferenceModel& model, const Slots& slots) {
  if (model.backend().device.is_cpu()) return 0;
  const auto is_plain = [&](const Slot& slot) {
    return slot.rules().is_plain_beam_search() &&
           slot.rules().options.beam_size == slots.front().rules().options.beam_size;
  };
  if (!model.can_reorder() || !std::ranges::all_of(slots, is_plain)) {
    note_slow_path(
        "the search waits for the host at every step, since it has attention windows, mixed beam "
        "sizes, or a setting beyond OpenNMT-py's beam search with min_length and ban_unk_token");
    return 0;
  }
  // More would save little waiting, and run further past the ends of sentences.
  std::int64_t steps = 4;
  for (const Slot& slot : slots) steps = std::min(steps, slot.search.plain_steps());
  return steps;
}

void step_on_device(DecodingState& state, Slots& slots, at::Device device, std::int64_t steps) {
  const std::vector<StepRow> rows = step_rows(slots, /*whole_beams=*/true);
  const std::unique_ptr<ModelStep> model = state.step(rows, steps, /*whole_beams=*/true);
  const std::int64_t beam = slots.front().rules().options.beam_size;
  std::vector<float> log_probs(rows.size());
  std::ranges::transform(rows, log_probs.begin(), [](const StepRow& row) {
    return row.is_live() ? row.hypothesis().log_prob : -std::numeric_limits<float>::infinity();
  });
  DeviceBeams beams(log_probs, beam, slots.front().rules().special_ids.end, device);
  const at::Tensor bans = bans_ahead(rows, steps, device);

  for (std::int64_t taken = 0; taken < steps; ++taken) {
    if (taken > 0) beams.move_on(*model);
    beams.choose(model->run().best(beam, bans.defined() ? bans.chunk(steps)[taken] : at::Tensor()));
  }
  const BeamChoices choices = beams.read_choices();
  std::size_t first = 0;
  for (Slot& slot : slots) replay(choices, std::exchange(first, first + beam), *model, slot);
}

}  // namespace onmt
