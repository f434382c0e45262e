#include "onmt/translate/step.h"

#include <ATen/ATen.h>

#include "onmt/device/transfer.h"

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

}  // namespace

StepModels::StepModels(const Ensemble& ensemble, const DecoderCache& cache, Slots& slots,
                       std::int64_t steps, bool whole_beams)
    : ensemble_(ensemble), cache_(cache), rules_(slots.front().rules()) {
  std::vector<std::int64_t> ids;
  std::vector<std::int64_t> positions;
  std::vector<std::int64_t> write_rows;
  for (Slot& slot : slots) {
    const std::vector<Hypothesis>& live = slot.search.live();
    const std::int64_t first_row = slot.use_rows(steps);
    for (std::int64_t index = 0; index < (whole_beams ? slot.beam() : std::ssize(live)); ++index) {
      const Hypothesis& hypothesis = live[std::min(index, std::ssize(live) - 1)];
      rows_.push_back({&slot, &hypothesis, static_cast<std::int32_t>(first_row + index),
                       index < std::ssize(live)});
      ids.push_back(hypothesis.tokens.empty() ? rules_.markers.start : hypothesis.tokens.back());
      positions.push_back(std::ssize(hypothesis.tokens));
      write_rows.push_back(first_row + index);
    }
  }
  last = {.ids = upload(ids, device()), .positions = upload(positions, device())};
  step.write_rows = upload(write_rows, device());

  // The hypotheses of a sentence all read the one copy of its source.
  step.cross = row_table(
      std::ssize(rows_), [&](std::int64_t query) { return rows_[query].slot->source.count; },
      [&](std::int64_t query, std::int64_t n) { return rows_[query].slot->source.first + n; },
      device());
  step.cross.consecutive = true;
  if (whole_beams) step.cross.group = rules_.options.beam_size;
  if (!rules_.removed.empty()) removed_ = token_table({rules_.removed}, device())[0];
}

ops::CachedAttention StepModels::own_past(std::int64_t window, std::int64_t steps_ahead) const {
  const auto length_of = [&](std::int64_t query) {
    const std::int64_t steps = std::ssize(rows_[query].hypothesis->cache_rows) + 1;
    return window > 0 ? std::min(steps, window) : steps;
  };
  const auto row_of = [&](std::int64_t query, std::int64_t n) {
    const std::int64_t steps_ago = length_of(query) - 1 - n;
    return steps_ago == 0 ? rows_[query].cache_row
                          : rows_[query].hypothesis->cache_rows.end()[-steps_ago];
  };
  return row_table(std::ssize(rows_), length_of, row_of, device(), steps_ahead);
}

NextTokens StepModels::run(const std::function<void(std::size_t)>& prepare) {
  const ops::Kernels& kernels = *ensemble_.backend.kernels;
  Tensor combined;
  for (std::size_t index = 0; index < ensemble_.models.size(); ++index) {
    const Transformer& model = *ensemble_.models[index];
    step.cache = &cache_.of_model(index);
    if (prepare) prepare(index);
    step.self.heads = step.cross.heads = model.architecture().heads;

    NextTokens next(kernels, model.decode(kernels, last, step), model.generator(), removed_);
    if (!device().is_cpu()) next.logits();  // A GPU gains nothing by waiting.
    if (ensemble_.models.size() == 1) return next;
    // Constant factors are left out, since the softmax that follows removes them.
    const Tensor own = at::log_softmax(next.logits(), 1, at::kFloat);
    if (rules_.options.avg_raw_probs) {
      combined = index == 0 ? own : at::logaddexp(combined, own);
    } else {
      own.div_(std::ssize(ensemble_.models));
      combined = index == 0 ? own : combined.add_(own);
    }
  }
  return {kernels, combined, removed_};
}

Tensor token_table(const std::vector<TokenIds>& lists, at::Device device) {
  const std::size_t longest = std::ranges::max(lists, {}, &TokenIds::size).size();
  if (longest == 0) return {};
  std::vector<std::int64_t> table(lists.size() * longest, -1);
  for (std::size_t row = 0; row < lists.size(); ++row) {
    std::ranges::copy(lists[row], &table[row * longest]);
  }
  return upload(table, device).view({std::ssize(lists), -1});
}

std::exception_ptr not_a_number() {
  return std::make_exception_ptr(
      std::runtime_error("the model's output is not a number: its weights are damaged, or overflow "
                         "in this precision"));
}

}  // namespace onmt
