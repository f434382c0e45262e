#include "onmt/translate/decoder.h"

#include <ATen/ATen.h>

#include <numeric>

#include "onmt/device/slow_path.h"
#include "onmt/device/transfer.h"
#include "onmt/translate/device_beams.h"
#include "onmt/translate/nucleus.h"

namespace onmt {
namespace {

// `row_of(query, n)` is the n-th of the `length_of(query)` cache rows that the query sees.
template <class Length, class RowOf>
ops::CachedAttention row_table(std::int64_t queries, const Length& length_of, const RowOf& row_of,
                               at::Device device, std::int64_t spare_columns = 0) {
  std::vector<std::int32_t> lengths(queries);
  for (std::int64_t query = 0; query < queries; ++query) lengths[query] = length_of(query);
  const std::int64_t longest = std::ranges::max(lengths) + spare_columns;
  std::vector<std::int32_t> rows(queries * longest);
  for (std::int64_t query = 0; query < queries; ++query) {
    for (std::int64_t n = 0; n < longest; ++n) {
      rows[query * longest + n] = row_of(query, std::min<std::int64_t>(n, lengths[query] - 1));
    }
  }
  return {.rows = upload(rows, device).view({queries, longest}),
          .lengths = upload(lengths, device)};
}

// [lists, longest] int64, filled up with -1; undefined if all are empty.
Tensor token_table(const std::vector<TokenIds>& lists, at::Device device) {
  const std::size_t longest = std::ranges::max(lists, {}, &TokenIds::size).size();
  if (longest == 0) return {};
  std::vector<std::int64_t> table(lists.size() * longest, -1);
  for (std::size_t row = 0; row < lists.size(); ++row) {
    std::ranges::copy(lists[row], &table[row * longest]);
  }
  return upload(table, device).view({std::ssize(lists), -1});
}

void require_number(float log_prob) {
  if (!std::isnan(log_prob)) return;
  throw std::runtime_error(
      "the model's output is not a number: its weights are damaged, or overflow in this precision");
}

}  // namespace

Decoder::Decoder(const Ensemble& ensemble, const SearchRules& rules, const SlotLayout& layout,
                 bool with_attention)
    : ensemble_(ensemble),
      rules_(rules),
      layout_(layout),
      with_attention_(with_attention),
      device_(ensemble.backend.device),
      slots_(layout.slots) {
  if (!rules.banned.empty()) banned_ = upload(rules.banned, device_).to(at::kLong);
  for (const Transformer* model : ensemble.models) {
    caches_.push_back(model->make_cache(ensemble.backend, layout.slots * layout.beam * layout.steps,
                                        layout.slots * layout.source_length));
  }
}

std::int64_t Decoder::free_slots() const {
  return std::ranges::count_if(slots_, [](const auto& slot) { return !slot; });
}

void Decoder::admit(std::span<const Request* const> requests) {
  std::vector<TokenIds> sentences;
  std::vector<std::int64_t> rows;
  std::int64_t slot = 0;
  for (const Request* request : requests) {
    while (slots_[slot]) ++slot;
    slots_[slot].emplace(Slot{request, Search(*request, rules_)});
    sentences.push_back(request->source);
    for (std::int64_t position = 0; position < std::ssize(request->source); ++position) {
      rows.push_back(layout_.source_row(slot, position));
    }
  }
  const PackedTokens source = pack_sentences(sentences, device_);
  const Tensor cache_rows = upload(rows, device_);
  for (std::size_t index = 0; index < caches_.size(); ++index) {
    ensemble_.models[index]->encode(*ensemble_.backend.kernels, source, cache_rows, caches_[index]);
  }
}

std::vector<Decoder::Row> Decoder::live_rows(bool whole_beams) const {
  std::vector<Row> rows;
  for (std::int64_t slot = 0; slot < layout_.slots; ++slot) {
    if (!slots_[slot]) continue;
    const Search& search = slots_[slot]->search;
    const std::int64_t live = std::ssize(search.live());
    for (std::int64_t index = 0; index < (whole_beams ? layout_.beam : live); ++index) {
      rows.push_back({slot, &search.live()[std::min(index, live - 1)],
                      layout_.target_row(slot, search.steps(), index), index < live});
    }
  }
  return rows;
}

PackedTokens Decoder::last_tokens(const std::vector<Row>& rows) const {
  std::vector<std::int64_t> ids;
  std::vector<std::int64_t> positions;
  for (const Row& row : rows) {
    const TokenIds& tokens = row.hypothesis->tokens;
    ids.push_back(tokens.empty() ? rules_.markers.start : tokens.back());
    positions.push_back(std::ssize(tokens));
  }
  return {.ids = upload(ids, device_), .positions = upload(positions, device_)};
}

ops::CachedAttention Decoder::own_past(const std::vector<Row>& rows, std::int64_t window,
                                       std::int64_t steps_ahead) const {
  const auto length_of = [&](std::int64_t query) {
    const std::int64_t steps = std::ssize(rows[query].hypothesis->cache_rows) + 1;
    return window > 0 ? std::min(steps, window) : steps;
  };
  const auto row_of = [&](std::int64_t query, std::int64_t n) {
    const std::int64_t steps_ago = length_of(query) - 1 - n;
    return steps_ago == 0 ? rows[query].cache_row
                          : rows[query].hypothesis->cache_rows.end()[-steps_ago];
  };
  return row_table(std::ssize(rows), length_of, row_of, device_, steps_ahead);
}

// All but each model's own past. The hypotheses of a sentence read one copy of its source.
DecodingStep Decoder::step_for(const std::vector<Row>& rows) const {
  std::vector<std::int64_t> write_rows(rows.size());
  std::ranges::transform(rows, write_rows.begin(), &Row::cache_row);
  DecodingStep step{.write_rows = upload(write_rows, device_)};
  step.cross = row_table(
      std::ssize(rows),
      [&](std::int64_t query) { return std::ssize(slots_[rows[query].slot]->request->source); },
      [&](std::int64_t query, std::int64_t n) { return layout_.source_row(rows[query].slot, n); },
      device_);
  step.cross.consecutive = true;
  return step;
}

// `prepare` adapts the step to the model of the given index.
Tensor Decoder::next_logits(const PackedTokens& last, DecodingStep& step,
                            const std::function<void(std::size_t)>& prepare) const {
  Tensor logits;
  for (std::size_t index = 0; index < caches_.size(); ++index) {
    const Transformer& model = *ensemble_.models[index];
    step.cache = &caches_[index];
    if (prepare) prepare(index);
    step.self.heads = step.cross.heads = model.spec().options.head_layout();

    Tensor own = model.decode(*ensemble_.backend.kernels, last, step);
    if (caches_.size() == 1) {
      logits = std::move(own);
      break;
    }
    // Constant factors are left out, since the softmax that follows removes them.
    own = at::log_softmax(own, 1, at::kFloat);
    if (rules_.options.avg_raw_probs) {
      logits = index == 0 ? own : at::logaddexp(logits, own);
    } else {
      own.div_(std::ssize(caches_));
      logits = index == 0 ? own : logits.add_(own);
    }
  }
  return logits;
}

Tensor Decoder::next_logits(const std::vector<Row>& rows,
                            std::vector<AttentionRow>& attention) const {
  DecodingStep step = step_for(rows);
  const auto wide = at::TensorOptions(device_).dtype(at::kFloat);
  const Tensor weights = with_attention_ ? at::empty(step.cross.rows.sizes(), wide) : Tensor();
  Tensor logits = next_logits(last_tokens(rows), step, [&](std::size_t index) {
    step.self = own_past(rows, ensemble_.models[index]->spec().options.attention_window, 0);
    step.cross.first_head_weights = index == 0 ? weights : Tensor();
  });
  if (with_attention_) {
    const std::vector<float> all = download<float>(weights);
    for (std::size_t index = 0; index < rows.size(); ++index) {
      const auto first = all.begin() + static_cast<std::int64_t>(index) * weights.size(1);
      attention[index] = std::make_shared<const std::vector<float>>(
          first, first + std::ssize(slots_[rows[index].slot]->request->source));
    }
  }
  return logits;
}

// Puts each forced token, with its log-probability, in the place of its row's best.
void Decoder::apply_forced_tokens(const std::vector<Row>& rows, const Tensor& logits,
                                  const ops::BestTokens& best) const {
  std::vector<std::int64_t> forced(rows.size());
  std::ranges::transform(rows, forced.begin(), [&](const Row& row) {
    return slots_[row.slot]->search.forced_token().value_or(-1);
  });
  if (std::ranges::max(forced) < 0) return;
  const Tensor wanted = upload(forced, device_).unsqueeze(1);
  const Tensor first = best.ids.narrow(1, 0, 1);
  const Tensor chosen = at::where(wanted >= 0, wanted, first);
  best.log_probs.narrow(1, 0, 1).add_(logits.gather(1, chosen).to(at::kFloat) -
                                      logits.gather(1, first).to(at::kFloat));
  first.copy_(chosen);
}

// Listing beam_size tokens for every hypothesis would take time in the square of the beam.
void Decoder::advance(Search& search, std::span<Prediction> predictions,
                      const Tensor& logits) const {
  const std::vector<std::int64_t> parents = search.cut_short(predictions);
  if (parents.empty()) return search.advance(predictions);
  const std::int64_t k = search.tokens_wanted();
  const ops::BestTokens best = ensemble_.backend.kernels->best_tokens_(
      logits.index_select(0, upload(parents, device_)), k, {banned_});
  const std::vector<float> log_probs = download<float>(best.log_probs);
  const std::vector<std::int64_t> tokens = download<std::int64_t>(best.ids);
  for (std::size_t row = 0; row < parents.size(); ++row) {
    predictions[parents[row]].log_probs = std::span(log_probs).subspan(row * k, k);
    predictions[parents[row]].tokens = std::span(tokens).subspan(row * k, k);
  }
  search.advance(predictions);
}

void Decoder::step_on_host() {
  const std::vector<Row> rows = live_rows(/*whole_beams=*/false);
  std::int64_t k = 1;
  for (const auto& slot : slots_) {
    if (slot) k = std::max(k, slot->search.tokens_wanted_at_first());
  }
  std::vector<AttentionRow> attention(rows.size());
  const Tensor logits = next_logits(rows, attention);
  ops::Bans bans{banned_};
  const SearchOptions& options = rules_.options;
  const bool cuts_nucleus = !device_.is_cpu() && options.random_sampling_topp > 0 && k > 1;
  if (cuts_nucleus) {
    std::vector<TokenIds> banned(rows.size());
    std::ranges::transform(rows, banned.begin(), [&](const Row& row) {
      return slots_[row.slot]->search.banned_after(*row.hypothesis);
    });
    bans.skipped = token_table(banned, device_);
  }
  ops::BestTokens best = ensemble_.backend.kernels->best_tokens_(logits, k, bans);
  const std::vector<double> unlisted =
      cuts_nucleus ? keep_nucleus(best, options.random_sampling_topp, options.random_sampling_temp)
                   : std::vector<double>(rows.size());
  k = best.ids.size(1);
  apply_forced_tokens(rows, logits, best);
  const std::vector<float> log_probs = download<float>(best.log_probs);
  const std::vector<std::int64_t> tokens = download<std::int64_t>(best.ids);
  std::ranges::for_each(log_probs, require_number);

  std::vector<Prediction> predictions;
  for (std::size_t index = 0; index < rows.size(); index += predictions.size()) {
    std::optional<Slot>& slot = slots_[rows[index].slot];
    const std::int64_t wanted = std::min(slot->search.tokens_wanted_at_first(), k);
    predictions.clear();
    for (std::size_t row = index; row < index + slot->search.live().size(); ++row) {
      predictions.push_back({std::span(log_probs).subspan(row * k, wanted),
                             std::span(tokens).subspan(row * k, wanted), rows[row].cache_row,
                             attention[row], unlisted[row]});
    }
    advance(slot->search, predictions, logits.narrow(0, index, std::ssize(predictions)));
  }
}

std::int64_t Decoder::steps_without_host() const {
  // More would save little waiting, and run further past the ends of sentences.
  constexpr std::int64_t kMost = 4;
  const auto has_window = [](const Transformer* model) {
    return model->spec().options.attention_window > 0;
  };
  if (device_.is_cpu()) return 0;
  if (with_attention_ || std::ranges::any_of(ensemble_.models, has_window) ||
      rules_.options.samples() || rules_.options.block_ngram_repeat > 0) {
    note_slow_path(
        "sampling, n-gram blocking, attention windows and whatever needs attention weights make "
        "the search wait for the host at every step");
    return 0;
  }
  std::int64_t steps = kMost;
  for (const auto& slot : slots_) {
    if (slot) steps = std::min(steps, slot->search.plain_steps());
  }
  return steps;
}

void Decoder::step_on_device(std::int64_t steps) {
  const std::vector<Row> rows = live_rows(/*whole_beams=*/true);
  std::vector<float> log_probs(rows.size());
  std::ranges::transform(rows, log_probs.begin(), [](const Row& row) {
    return row.is_live ? row.hypothesis->log_prob : -std::numeric_limits<float>::infinity();
  });
  DeviceBeams beams(log_probs, layout_.beam, rules_.markers.end, layout_.target_row(0, 1, 0),
                    device_);
  PackedTokens last = last_tokens(rows);
  DecodingStep step = step_for(rows);
  step.cross.group = layout_.beam;
  step.self = own_past(rows, /*window=*/0, steps - 1);

  std::vector<TokenIds> banned;  // For each step and row.
  for (std::int64_t ahead = 0; ahead < steps; ++ahead) {
    for (const Row& row : rows) {
      const Search& search = slots_[row.slot]->search;
      banned.push_back(search.banned_at(search.steps() + ahead));
    }
  }
  const Tensor skipped = token_table(banned, device_);
  for (std::int64_t taken = 0; taken < steps; ++taken) {
    if (taken > 0) beams.move_on(last, step);
    ops::Bans bans{banned_};
    if (skipped.defined()) bans.skipped = skipped.chunk(steps)[taken];
    beams.choose(
        ensemble_.backend.kernels->best_tokens_(next_logits(last, step, {}), layout_.beam, bans));
  }
  const auto choices = beams.read_choices();
  for (std::size_t first = 0; first < rows.size(); first += layout_.beam) {
    replay(rows[first].slot, choices, first);
  }
}

// The device keeps a row for a hypothesis that has ended, while the search closes the gap.
void Decoder::replay(std::int64_t slot, const std::vector<std::vector<Search::Candidate>>& choices,
                     std::size_t first) {
  Search& search = slots_[slot]->search;
  std::vector<int> live_rows(search.live().size());
  std::iota(live_rows.begin(), live_rows.end(), 0);
  for (std::size_t step = 0; step < choices.size() && !search.done(); ++step) {
    std::vector<std::int32_t> cache_rows(live_rows.size());
    std::ranges::transform(live_rows, cache_rows.begin(),
                           [&](int row) { return layout_.target_row(slot, search.steps(), row); });
    std::vector<Search::Candidate> picks;
    std::vector<int> next_rows;
    for (int row = 0; row < layout_.beam; ++row) {
      Search::Candidate pick = choices[step][first + row];
      require_number(pick.log_prob);
      pick.parent = static_cast<int>(std::ranges::find(live_rows, pick.parent) - live_rows.begin());
      if (pick.parent == std::ssize(live_rows)) continue;
      picks.push_back(pick);
      if (pick.token != rules_.markers.end) next_rows.push_back(row);
    }
    require_number(picks.empty() ? NAN : 0);
    search.extend(picks, cache_rows);
    live_rows = std::move(next_rows);
  }
}

std::vector<Decoder::Finished> Decoder::step() {
  if (const std::int64_t steps = steps_without_host(); steps > 0) {
    step_on_device(steps);
  } else {
    step_on_host();
  }
  std::vector<Finished> finished;
  for (std::optional<Slot>& slot : slots_) {
    if (!slot || !slot->search.done()) continue;
    finished.push_back({slot->request, std::move(slot->search).results()});
    slot.reset();
  }
  return finished;
}

}  // namespace onmt
