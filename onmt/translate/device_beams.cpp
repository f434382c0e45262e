#include "onmt/translate/device_beams.h"

#include <ATen/ATen.h>

#include "onmt/device/transfer.h"

namespace onmt {

DeviceBeams::DeviceBeams(const std::vector<float>& log_probs, std::int64_t beam, TokenId end,
                         at::Device device)
    : beam_(beam), end_(end), log_probs_(upload(log_probs, device).unsqueeze(1)) {
  std::vector<std::int64_t> parents(log_probs.size() * beam);
  for (std::int64_t index = 0; index < std::ssize(parents); ++index) parents[index] = index / beam;
  parent_rows_ = upload(parents, device).view({-1, beam * beam});
}

void DeviceBeams::choose(const ops::BestTokens& best) {
  const auto [totals, places] =
      (best.log_probs + log_probs_).view({-1, beam_ * beam_}).topk(beam_, 1);
  totals_.push_back(totals);
  places_.push_back(places);
  tokens_.push_back(best.ids.view({-1, beam_ * beam_}).gather(1, places));
}

void DeviceBeams::move_on(ModelStep& model) {
  constexpr float kEnded = -std::numeric_limits<float>::infinity();
  log_probs_ = totals_.back().masked_fill(tokens_.back().eq(end_), kEnded).view({-1, 1});
  model.reorder(parent_rows_.gather(1, places_.back()).flatten(), tokens_.back().flatten());
}

std::vector<std::vector<Candidate>> DeviceBeams::read_choices() const {
  std::vector<at::Tensor> integers = places_;
  integers.insert(integers.end(), tokens_.begin(), tokens_.end());
  // Both are bits to the copy, so that one read serves.
  const at::Tensor bits = at::cat({at::cat(integers).view(at::kInt).flatten(),
                                   at::cat(totals_).view(at::kInt).flatten()})
                              .cpu();
  const std::int64_t rows = log_probs_.size(0);
  const std::int64_t count = rows * std::ssize(totals_);
  const auto* places = static_cast<const std::int64_t*>(bits.data_ptr());
  const std::int64_t* tokens = places + count;
  const auto* totals = reinterpret_cast<const float*>(tokens + count);

  std::vector<std::vector<Candidate>> choices(totals_.size());
  for (std::int64_t index = 0; index < count; ++index) {
    choices[index / rows].push_back({static_cast<int>(places[index] / beam_),
                                     static_cast<TokenId>(tokens[index]), totals[index]});
  }
  return choices;
}

}  // namespace onmt
