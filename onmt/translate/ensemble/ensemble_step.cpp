#include "onmt/translate/ensemble/ensemble_step.h"

#include <ATen/ATen.h>

#include "onmt/base/preemption.h"
#include "onmt/device/transfer.h"
#include "onmt/translate/ensemble/kv_cache.h"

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

const KvCache::Rows& cache_rows_of(const StepRow& row) {
  return static_cast<const KvCache::Rows&>(*row.sequence);
}
bool records_attention(const StepRow& row) { return row.search->beam().rules.records_attention; }

class EnsembleStep final : public ModelStep {
 public:
  EnsembleStep(const Ensemble& ensemble, std::span<const KeyValueCache> caches,
               std::span<const StepRow> rows, std::int64_t steps, bool whole_beams)
      : ensemble_(ensemble), caches_(caches), rows_(rows) {
    std::vector<std::int64_t> ids;
    std::vector<std::int64_t> positions;
    for (const StepRow& row : rows) {
      const TokenIds& tokens = row.hypothesis().tokens;
      ids.push_back(tokens.empty() ? rules_.special_ids.start : tokens.back());
      positions.push_back(std::ssize(tokens));
      write_rows_.push_back(cache_rows_of(row).next_row(row.search->beam()) + row.place);
    }
    last_ = {.ids = upload(ids, device_), .positions = upload(positions, device_)};
    step_.write_rows = upload(write_rows_, device_);

    // The hypotheses of a sentence all read the one copy of its source.
    step_.cross = row_table(
        std::ssize(rows),
        [&](std::int64_t query) { return cache_rows_of(rows[query]).source().count; },
        [&](std::int64_t query, std::int64_t n) {
          return cache_rows_of(rows[query]).source().first + n;
        },
        device_);
    step_.cross.consecutive = true;
    if (whole_beams) step_.cross.group = rules_.options.beam_size;
    step_.self = own_past(steps - 1);
    if (!rules_.removed.empty()) removed_ = token_table({rules_.removed}, device_)[0];
    if (std::ranges::any_of(rows, records_attention))
      attention_ = at::empty_like(step_.cross.rows, at::kFloat);
  }

  NextTokens run() override {
    const ops::Kernels& kernels = *ensemble_.backend().kernels;
    Tensor combined;
    for (std::size_t index = 0; index < caches_.size(); ++index) {
      const Transformer& model = *ensemble_.models()[index];
      if (window_ != model.architecture().attention_window) {
        window_ = model.architecture().attention_window;
        step_.self = own_past(0);
      }
      step_.cache = &caches_[index];
      step_.self.heads = step_.cross.heads = model.architecture().heads;
      step_.cross.first_head_weights = index == 0 ? attention_ : Tensor();

      NextTokens next(kernels, model.decode(kernels, last_, step_), model.generator(), removed_);
      Preemptible::check();
      if (!device_.is_cpu()) next.logits();  // A GPU gains nothing by waiting.
      if (caches_.size() == 1) return next;
      // Constant factors are left out, since the softmax that follows removes them.
      const Tensor own = at::log_softmax(next.logits(), 1, at::kFloat);
      if (rules_.options.avg_raw_probs) {
        combined = index == 0 ? own : at::logaddexp(combined, own);
      } else {
        own.div_(std::ssize(caches_));
        combined = index == 0 ? own : combined.add_(own);
      }
    }
    return {kernels, combined, removed_};
  }

  StateId state_of(std::size_t row, std::int64_t step) const override {
    return static_cast<StateId>(write_rows_[row] + step * rules_.options.beam_size);
  }

  std::vector<AttentionRow> attention() const override {
    std::vector<AttentionRow> result(rows_.size());
    if (!attention_.defined()) return result;
    const std::vector<float> all = download<float>(attention_);
    for (std::int64_t row = 0; row < std::ssize(rows_); ++row) {
      const auto first = all.begin() + row * attention_.size(1);
      if (records_attention(rows_[row]))
        result[row] = std::make_shared<const std::vector<float>>(
            first, first + cache_rows_of(rows_[row]).source().count);
    }
    return result;
  }

  void reorder(const Tensor& parents, const Tensor& tokens) override {
    last_.ids = tokens;
    last_.positions.add_(1);
    step_.write_rows.add_(rules_.options.beam_size);
    step_.self.lengths.add_(1);
    step_.self.rows =
        step_.self.rows.index_select(0, parents)
            .scatter_(1, last_.positions.unsqueeze(1), step_.write_rows.to(at::kInt).unsqueeze(1));
  }

 private:
  // The cache rows that each hypothesis sees of its own past, with room for `steps_ahead` more.
  ops::CachedAttention own_past(std::int64_t steps_ahead) const {
    const auto length_of = [&](std::int64_t query) {
      const std::int64_t steps = rows_[query].search->beam().steps + 1;
      return window_ > 0 ? std::min(steps, window_) : steps;
    };
    const auto row_of = [&](std::int64_t query, std::int64_t n) {
      const std::int64_t steps_ago = length_of(query) - 1 - n;
      return steps_ago == 0 ? state_of(query, 0)
                            : rows_[query].hypothesis().states.end()[-steps_ago];
    };
    return row_table(std::ssize(rows_), length_of, row_of, device_, steps_ahead);
  }

  const Ensemble& ensemble_;
  std::span<const KeyValueCache> caches_;
  std::span<const StepRow> rows_;
  const SearchRules& rules_ = rows_.front().search->beam().rules;
  at::Device device_ = ensemble_.backend().device;
  std::int64_t window_ =
      ensemble_.models().front()->architecture().attention_window;  // Of `step_`.
  std::vector<std::int64_t> write_rows_;
  PackedTokens last_;
  DecodingStep step_;
  Tensor removed_;
  Tensor attention_;  // [rows, longest source]
};

}  // namespace

std::unique_ptr<ModelStep> make_ensemble_step(const Ensemble& ensemble,
                                              std::span<const KeyValueCache> caches,
                                              std::span<const StepRow> rows, std::int64_t steps,
                                              bool whole_beams) {
  return std::make_unique<EnsembleStep>(ensemble, caches, rows, steps, whole_beams);
}

}  // namespace onmt
