#include <ATen/ATen.h>

#include <numeric>

#include "onmt/device/slow_path.h"
#include "onmt/translate/device_beams.h"
#include "onmt/translate/step.h"

namespace onmt {
namespace {

using BeamChoices = std::vector<std::vector<Search::Candidate>>;

// [steps * rows, most] int64: what each row may not choose at each of the next steps.
Tensor bans_ahead(const StepModels& models, std::int64_t steps) {
  std::vector<TokenIds> banned;
  for (std::int64_t ahead = 0; ahead < steps; ++ahead) {
    for (const StepRow& row : models.rows()) {
      banned.push_back(row.slot->search.banned_at(row.slot->search.steps() + ahead));
    }
  }
  return token_table(banned, models.device());
}

// Takes a sentence's Search through the steps that the device has taken. The two number hypotheses
// differently: the device keeps all of a beam's places, dead ones too, while Search lists only the
// live hypotheses. `places` holds the device's place of each of those.
void replay(const BeamChoices& choices, std::size_t first, std::int32_t first_cache_row,
            Slot& slot) {
  Search& search = slot.search;
  const auto beam = static_cast<int>(slot.beam());
  std::vector<int> places(search.live().size());
  std::iota(places.begin(), places.end(), 0);

  for (int step = 0; step < std::ssize(choices) && !search.done(); ++step) {
    std::vector<std::int32_t> cache_rows(places.size());
    std::ranges::transform(places, cache_rows.begin(),
                           [&](int place) { return first_cache_row + step * beam + place; });
    std::vector<Search::Candidate> picks;
    std::vector<int> next_places;
    bool are_numbers = true;
    for (int place = 0; place < beam; ++place) {
      const Search::Candidate& choice = choices[step][first + place];
      are_numbers &= !std::isnan(choice.log_prob);
      const auto parent = std::ranges::find(places, choice.parent);
      if (parent == places.end()) continue;  // It extends a dead place.
      picks.push_back({static_cast<int>(parent - places.begin()), choice.token, choice.log_prob});
      if (choice.token != slot.rules().markers.end) next_places.push_back(place);
    }
    if (!are_numbers || picks.empty()) {
      slot.error = not_a_number();
      return;
    }
    search.extend(picks, cache_rows);
    places = std::move(next_places);
  }
}

}  // namespace

std::int64_t steps_on_device(const Ensemble& ensemble, const Slots& slots) {
  if (ensemble.backend.device.is_cpu()) return 0;
  const auto sees_whole_past = [](const Transformer* model) {
    return model->architecture().attention_window == 0;
  };
  const auto is_plain = [&](const Slot& slot) {
    return slot.rules().is_plain_beam_search() && slot.beam() == slots.front().beam();
  };
  if (!std::ranges::all_of(ensemble.models, sees_whole_past) ||
      !std::ranges::all_of(slots, is_plain)) {
    note_slow_path(
        "the search waits for the host at every step, since it has attention windows, mixed beam "
        "sizes, "
        "or a setting beyond OpenNMT-py's beam search with min_length and ban_unk_token");
    return 0;
  }
  // More would save little waiting, and run further past the ends of sentences.
  std::int64_t steps = 4;
  for (const Slot& slot : slots) steps = std::min(steps, slot.search.plain_steps());
  return steps;
}

void step_on_device(const Ensemble& ensemble, const DecoderCache& cache, Slots& slots,
                    std::int64_t steps) {
  StepModels models(ensemble, cache, slots, steps, /*whole_beams=*/true);
  const std::vector<StepRow>& rows = models.rows();
  const std::int64_t beam = slots.front().beam();
  std::vector<float> log_probs(rows.size());
  std::ranges::transform(rows, log_probs.begin(), [](const StepRow& row) {
    return row.is_live ? row.hypothesis->log_prob : -std::numeric_limits<float>::infinity();
  });
  DeviceBeams beams(log_probs, beam, slots.front().rules().markers.end, models.device());
  models.step.self = models.own_past(/*window=*/0, steps - 1);
  const Tensor bans = bans_ahead(models, steps);

  for (std::int64_t taken = 0; taken < steps; ++taken) {
    if (taken > 0) beams.move_on(models.last, models.step);
    beams.choose(models.run().best(beam, bans.defined() ? bans.chunk(steps)[taken] : Tensor()));
  }
  const BeamChoices choices = beams.read_choices();
  for (std::size_t first = 0; first < rows.size(); first += beam) {
    replay(choices, first, rows[first].cache_row, *rows[first].slot);
  }
}

}  // namespace onmt
