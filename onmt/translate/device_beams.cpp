#include "onmt/translate/device_beams.h"

#include <ATen/ATen.h>

#include "onmt/device/transfer.h"

namespace onmt {

DeviceBeams::DeviceBeams(const std::vector<float>& log_probs, std::int64_t beam, TokenId end,
                         std::int64_t cache_stride, at::Device device)
    : beam_(beam),
      end_(end),
      cache_stride_(cache_stride),
      log_probs_(upload(log_probs, device).unsqueeze(1)),
      first_rows_(
          at::arange(0, std::ssize(log_probs), beam, at::TensorOptions(device).dtype(at::kLong))
              .unsqueeze(1)) {}

void DeviceBeams::choose(const ops::BestTokens& best) {
  const auto [totals, places] =
      (best.log_probs + log_probs_).view({-1, beam_ * beam_}).topk(beam_, 1);
  totals_.push_back(totals);
  parents_.push_back(places.div(beam_, "trunc"));
  tokens_.push_back(best.ids.view({-1, beam_ * beam_}).gather(1, places));
}

void DeviceBeams::move_on(PackedTokens& last, DecodingStep& step) {
  constexpr float kEnded = -std::numeric_limits<float>::infinity();
  log_probs_ = totals_.back().masked_fill(tokens_.back().eq(end_), kEnded).view({-1, 1});
  last.ids = tokens_.back().flatten();
  last.positions.add_(1);
  step.write_rows.add_(cache_stride_);
  step.self.lengths.add_(1);
  step.self.rows =
      step.self.rows.index_select(0, (parents_.back() + first_rows_).flatten())
          .scatter_(1, last.positions.unsqueeze(1), step.write_rows.to(at::kInt).unsqueeze(1));
}

std::vector<std::vector<Search::Candidate>> DeviceBeams::read_choices() const {
  const auto all_steps = [](const std::vector<Tensor>& steps) {
    return at::cat(steps).to(at::kDouble);
  };
  const std::vector<double> values =
      download<double>(at::stack({all_steps(parents_), all_steps(tokens_), all_steps(totals_)}, 2));
  std::vector<std::vector<Search::Candidate>> choices(totals_.size());
  const double* value = values.data();
  for (auto& picks : choices) {
    for (std::int64_t row = 0; row < log_probs_.size(0); ++row, value += 3) {
      picks.push_back({static_cast<int>(value[0]), static_cast<TokenId>(value[1]),
                       static_cast<float>(value[2])});
    }
  }
  return choices;
}

}  // namespace onmt
