#include <ATen/ATen.h>

#include <numeric>

#include "onmt/device/transfer.h"
#include "onmt/translate/nucleus.h"
#include "onmt/translate/step.h"

namespace onmt {
namespace {

using at::Tensor;

// Each row's best tokens, on the host.
struct TokenLists {
  explicit TokenLists(const ops::BestTokens& best)
      : width(best.ids.size(1)),
        log_probs(download<float>(best.log_probs)),
        tokens(download<std::int64_t>(best.ids)) {}

  // Points the prediction at the first `count` of a row.
  void fill(Prediction& prediction, std::size_t row, std::int64_t count) const {
    prediction.log_probs = std::span(log_probs).subspan(row * width, std::min(count, width));
    prediction.tokens = std::span(tokens).subspan(row * width, std::min(count, width));
  }

  std::int64_t width;
  std::vector<float> log_probs;
  std::vector<std::int64_t> tokens;
};

// Whether all rows draw from one kind of nucleus, with no edits but bans. A GPU can then cut the
// sorted vocabulary down to the nucleus before it sends it.
bool share_a_nucleus(const Slots& slots) {
  const SearchOptions& first = slots.front().rules().options;
  if (first.random_sampling_topp == 0) return false;
  for (const Slot& slot : slots) {
    const SearchOptions& own = slot.rules().options;
    if (own.random_sampling_topp != first.random_sampling_topp ||
        own.random_sampling_temp != first.random_sampling_temp)
      return false;
    for (const TokenEdits& edits : slot.beam().edits) {
      if (!edits.penalties.empty()) return false;
    }
  }
  return true;
}

// One kind of edit, [rows, longest list], as token_table makes it.
Tensor edit_table(const Slots& slots, TokenIds TokenEdits::* kind, at::Device device) {
  std::vector<TokenIds> lists;
  for (const Slot& slot : slots) {
    for (const TokenEdits& edits : slot.beam().edits) lists.push_back(edits.*kind);
  }
  return token_table(lists, device);
}

ops::BestTokens nucleus_of(const Slots& slots, const NextTokens& next, at::Device device,
                           std::vector<Prediction>& predictions) {
  ops::BestTokens sorted =
      next.best(slots.front().rules().vocabulary, edit_table(slots, &TokenEdits::banned, device));
  const SearchOptions& options = slots.front().rules().options;
  const std::vector<double> unlisted =
      keep_nucleus(sorted, options.random_sampling_topp, options.random_sampling_temp);
  for (std::size_t row = 0; row < unlisted.size(); ++row)
    predictions[row].unlisted_mass = unlisted[row];
  return sorted;
}

// Long lists are dear, and are rounded otherwise than short ones. So where jobs want both kinds,
// the list that all share is short, and the others get their own.
std::int64_t shared_list_length(const Slots& slots) {
  std::int64_t longest = 0;
  std::int64_t longest_short = 0;
  for (const Slot& slot : slots) {
    const std::int64_t wanted = slot.search.tokens_wanted_at_first();
    longest = std::max(longest, wanted);
    if (wanted <= ops::BestTokens::kMostInShortList)
      longest_short = std::max(longest_short, wanted);
  }
  return longest_short > 0 ? longest_short : longest;
}

// Puts each forced token, with its log-probability, in the place of its row's best.
void apply_forced_tokens(std::span<const StepRow> rows, const Tensor& logits,
                         const ops::BestTokens& best) {
  std::vector<std::int64_t> forced(rows.size());
  std::ranges::transform(rows, forced.begin(), [](const StepRow& row) {
    return row.search->beam().forced_token().value_or(-1);
  });
  const Tensor wanted = upload(forced, logits.device()).unsqueeze(1);
  const Tensor first = best.ids.narrow(1, 0, 1);
  const Tensor chosen = at::where(wanted >= 0, wanted, first);
  best.log_probs.narrow(1, 0, 1).add_(logits.gather(1, chosen).to(at::kFloat) -
                                      logits.gather(1, first).to(at::kFloat));
  first.copy_(chosen);
}

void find_log_normalizers(const Tensor& logits, const ops::BestTokens& best,
                          std::vector<Prediction>& predictions) {
  const Tensor first = logits.gather(1, best.ids.narrow(1, 0, 1)).to(at::kFloat);
  const std::vector<float> gaps = download<float>(first - best.log_probs.narrow(1, 0, 1));
  for (std::size_t row = 0; row < gaps.size(); ++row) predictions[row].log_normalizer = gaps[row];
}

// `proposed` is [rows, longest list], filled up with -1.
void score_proposed_tokens(const Tensor& logits, const ops::BestTokens& best,
                           const Tensor& proposed, std::vector<Prediction>& predictions) {
  const Tensor first = logits.gather(1, best.ids.narrow(1, 0, 1)).to(at::kFloat);
  const std::vector<float> all =
      download<float>(logits.gather(1, proposed.clamp_min(0)).to(at::kFloat) - first +
                      best.log_probs.narrow(1, 0, 1));
  for (std::int64_t row = 0; row < proposed.size(0); ++row) {
    const auto own = all.begin() + row * proposed.size(1);
    predictions[row].proposed_log_probs.assign(own, own + proposed.size(1));
  }
}

// Listing beam_size tokens for every hypothesis would take time in the square of the beam. So the
// lists are short at first, and only those that prove too short are made again.
void advance(Search& search, std::span<Prediction> predictions, const NextTokens& next,
             std::int64_t first_row) {
  std::vector<std::int64_t> parents = search.cut_short(predictions);
  if (parents.empty()) return search.advance(predictions);
  const TokenLists longer(next.of_rows(first_row, parents).best(search.tokens_wanted()));
  for (std::size_t row = 0; row < parents.size(); ++row)
    longer.fill(predictions[parents[row]], row, longer.width);
  search.advance(predictions);
}

}  // namespace

void step_on_host(DecodingState& state, Slots& slots, at::Device device) {
  const std::vector<StepRow> rows = step_rows(slots, /*whole_beams=*/false);
  const std::unique_ptr<ModelStep> step = state.step(rows, /*steps=*/1, /*whole_beams=*/false);
  NextTokens next = step->run();
  const std::vector<AttentionRow> attention = step->attention();
  std::vector<Prediction> predictions(rows.size());
  for (std::size_t row = 0; row < rows.size(); ++row)
    predictions[row] = {.state = step->state_of(row, 0), .attention = attention[row]};

  const bool penalises_logits = std::ranges::any_of(
      slots, [](const Slot& slot) { return slot.rules().options.penalises_logits(); });
  const bool forces_tokens = std::ranges::any_of(
      slots, [](const Slot& slot) { return slot.beam().forced_token().has_value(); });
  const Tensor proposed = edit_table(slots, &TokenEdits::proposed, device);
  const Tensor logits =
      penalises_logits || forces_tokens || proposed.defined() ? next.logits() : Tensor();

  const bool is_nucleus = !device.is_cpu() && share_a_nucleus(slots);
  const ops::BestTokens best = is_nucleus ? nucleus_of(slots, next, device, predictions)
                                          : next.best(shared_list_length(slots));
  if (penalises_logits) find_log_normalizers(logits, best, predictions);
  if (proposed.defined()) score_proposed_tokens(logits, best, proposed, predictions);
  if (forces_tokens) apply_forced_tokens(rows, logits, best);
  const TokenLists lists(best);

  std::size_t first = 0;
  for (Slot& slot : slots) {
    const auto own = std::span(predictions).subspan(first, slot.beam().live.size());
    const std::int64_t wanted = slot.search.tokens_wanted_at_first();
    std::optional<TokenLists> longer;
    if (wanted > lists.width && !is_nucleus) {
      std::vector<std::int64_t> all(own.size());
      std::iota(all.begin(), all.end(), 0);
      longer.emplace(next.of_rows(static_cast<std::int64_t>(first), all).best(wanted));
    }
    for (std::size_t index = 0; index < own.size(); ++index) {
      longer ? longer->fill(own[index], index, wanted)
             : lists.fill(own[index], first + index, wanted);
      if (std::ranges::any_of(own[index].log_probs, [](float x) { return std::isnan(x); })) {
        slot.fail_for_nan();
      }
    }
    if (!slot.error) advance(slot.search, own, next, static_cast<std::int64_t>(first));
    first += own.size();
  }
}

}  // namespace onmt
