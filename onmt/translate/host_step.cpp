#include <ATen/ATen.h>

#include <numeric>

#include "onmt/device/transfer.h"
#include "onmt/translate/nucleus.h"
#include "onmt/translate/step.h"

namespace onmt {
namespace {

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

// Runs the models, and gives each prediction its cache row and, if its job asks, its attention.
NextTokens predict(const Ensemble& ensemble, StepModels& models,
                   std::vector<Prediction>& predictions) {
  const std::vector<StepRow>& rows = models.rows();
  const auto records = [](const StepRow& row) { return row.slot->rules().records_attention; };
  const Tensor& source_rows = models.step.cross.rows;
  const Tensor weights =
      std::ranges::any_of(rows, records) ? at::empty_like(source_rows, at::kFloat) : Tensor();
  NextTokens next = models.run([&](std::size_t index) {
    models.step.self = models.own_past(ensemble.models[index]->architecture().attention_window, 0);
    models.step.cross.first_head_weights = index == 0 ? weights : Tensor();
  });

  const std::vector<float> all =
      weights.defined() ? download<float>(weights) : std::vector<float>();
  for (std::int64_t index = 0; index < std::ssize(rows); ++index) {
    predictions[index].cache_row = rows[index].cache_row;
    if (!records(rows[index])) continue;
    const auto first = all.begin() + index * weights.size(1);
    predictions[index].attention =
        std::make_shared<const std::vector<float>>(first, first + rows[index].slot->source.count);
  }
  return next;
}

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
    for (std::size_t index = 0; index < slot.search.live().size(); ++index) {
      if (!slot.search.edits(index).penalties.empty()) return false;
    }
  }
  return true;
}

ops::BestTokens nucleus_of(const StepModels& models, const Slots& slots, const NextTokens& next,
                           std::vector<Prediction>& predictions) {
  std::vector<TokenIds> banned;
  for (const Slot& slot : slots) {
    for (std::size_t index = 0; index < slot.search.live().size(); ++index) {
      banned.push_back(slot.search.edits(index).banned);
    }
  }
  ops::BestTokens sorted =
      next.best(slots.front().rules().vocabulary, token_table(banned, models.device()));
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
void apply_forced_tokens(const StepModels& models, const Tensor& logits,
                         const ops::BestTokens& best) {
  std::vector<std::int64_t> forced(models.rows().size());
  std::ranges::transform(models.rows(), forced.begin(), [](const StepRow& row) {
    return row.slot->search.forced_token().value_or(-1);
  });
  const Tensor wanted = upload(forced, models.device()).unsqueeze(1);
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

// One list for each row, in the order of the slots.
std::vector<TokenIds> proposed_tokens(const Slots& slots) {
  std::vector<TokenIds> lists;
  for (const Slot& slot : slots) {
    for (std::size_t index = 0; index < slot.search.live().size(); ++index)
      lists.push_back(slot.search.edits(index).proposed);
  }
  return lists;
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

void step_on_host(const Ensemble& ensemble, const DecoderCache& cache, Slots& slots) {
  StepModels models(ensemble, cache, slots, /*steps=*/1, /*whole_beams=*/false);
  std::vector<Prediction> predictions(models.rows().size());
  NextTokens next = predict(ensemble, models, predictions);
  const bool penalises_logits = std::ranges::any_of(
      slots, [](const Slot& slot) { return slot.rules().options.penalises_logits(); });
  const bool forces_tokens = std::ranges::any_of(
      slots, [](const Slot& slot) { return slot.search.forced_token().has_value(); });
  const Tensor proposed = token_table(proposed_tokens(slots), models.device());
  const Tensor logits =
      penalises_logits || forces_tokens || proposed.defined() ? next.logits() : Tensor();

  const bool is_nucleus = !models.device().is_cpu() && share_a_nucleus(slots);
  const ops::BestTokens best = is_nucleus ? nucleus_of(models, slots, next, predictions)
                                          : next.best(shared_list_length(slots));
  if (penalises_logits) find_log_normalizers(logits, best, predictions);
  if (proposed.defined()) score_proposed_tokens(logits, best, proposed, predictions);
  if (forces_tokens) apply_forced_tokens(models, logits, best);
  const TokenLists lists(best);

  std::size_t first = 0;
  for (Slot& slot : slots) {
    const auto own = std::span(predictions).subspan(first, slot.search.live().size());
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
        slot.error = not_a_number();
      }
    }
    if (!slot.error) advance(slot.search, own, next, static_cast<std::int64_t>(first));
    first += own.size();
  }
}

}  // namespace onmt
