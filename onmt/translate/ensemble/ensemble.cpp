#include "onmt/translate/ensemble/ensemble.h"

#include <ATen/ATen.h>

#include "onmt/device/transfer.h"
#include "onmt/ops/alignment.h"
#include "onmt/translate/ensemble/kv_cache.h"

namespace onmt {
namespace {

// [target tokens, longest source]. A model with guided alignment has a layer for this. In any
// other, the last but one aligns best.
Tensor aligning_attention(const Transformer& model, const ops::Kernels& kernels,
                          const PackedPairs& packed) {
  const AlignmentOptions& guided = model.spec().alignment;
  const Architecture& shape = model.architecture();
  const int layer =
      guided.lambda_align > 0 ? guided.layer(shape) : std::max(shape.decoder_layers - 2, 0);
  return model.look_at_source(
      kernels, packed, layer,
      [&](const ops::QueryKeyValue& inputs, const ops::Attention& attention) {
        return ops::mean_weights(inputs, attention, guided.heads(shape),
                                 packed.source.segments.longest);
      });
}

}  // namespace

std::int64_t Ensemble::cache_bytes_per_row() const {
  std::int64_t bytes = 0;
  for (const Transformer* model : models_) bytes += model->cache_bytes_per_row(backend_);
  return bytes;
}

std::int64_t Ensemble::weight_count() const {
  std::int64_t count = 0;
  for (const Transformer* model : models_) count += model->parameters().count(false);
  return count;
}

Footprint Ensemble::footprint(const Job& job) const {
  const std::int64_t source = std::ssize(job.request.source);
  const std::int64_t prefix = std::ssize(job.request.prefix);
  // A token passes through one layer of one model at a time.
  const auto element = static_cast<std::int64_t>(c10::elementSize(backend_.dtype));
  std::int64_t token = 0;
  for (const Transformer* model : models_) {
    const Architecture& shape = model->architecture();
    const int inner_copies = shape.activation == ops::Activation::relu ? 1 : 4;
    token = std::max(token, element * (8 * shape.width + inner_copies * shape.feed_forward));
  }
  if (job.kind != JobKind::translate) {
    const std::int64_t output =
        job.kind == JobKind::align ? 4 * source : element * job.rules->vocabulary;
    return {.prefill = source * token + (prefix + 1) * (token + output)};
  }

  const SearchOptions& options = job.rules->options;
  const std::int64_t limit = options.step_limit(source, prefix);
  const std::int64_t usual =
      prefix + std::max<std::int64_t>(source + source / 4, options.min_length) + 8;
  const auto cache = [&](std::int64_t steps) {
    return (source + options.beam_size * steps) * cache_bytes_per_row();
  };
  // Ensembles and sampling work on fp32 copies of the logits.
  const std::int64_t logit = is_ensemble() || options.samples() ? 24 : element;
  return {.expected_cache = cache(job.was_evicted ? limit : std::min(usual, limit)),
          .most_cache = cache(limit),
          .prefill = source * token,
          .step = options.beam_size * (token + logit * job.rules->vocabulary)};
}

std::unique_ptr<DecodingState> Ensemble::new_state(std::int64_t cache_bytes) const {
  return std::make_unique<KvCache>(*this, cache_bytes);
}

bool Ensemble::can_reorder() const {
  return std::ranges::all_of(models_, [](const Transformer* model) {
    return model->architecture().attention_window == 0;
  });
}

std::vector<std::vector<float>> Ensemble::run_forced(JobKind kind, const Batch& pairs,
                                                     const SpecialIds& special_ids) const {
  const PackedPairs packed = pack_pairs(pairs, special_ids, std::nullopt, backend_.device);
  const Transformer& model = *models_.front();
  const Tensor rows =
      kind == JobKind::align
          ? aligning_attention(model, *backend_.kernels, packed)
          : -model.score(*backend_.kernels, packed, 0).narrow(1, ops::Loss::kPlain, 1);
  const std::vector<float> all = download<float>(rows);
  std::vector<std::vector<float>> values(pairs.size());
  auto row = all.begin();
  for (std::size_t index = 0; index < pairs.size(); ++index) {
    const std::int64_t width = kind == JobKind::align ? std::ssize(pairs[index].src) : 1;
    for (std::size_t token = 0; token <= pairs[index].tgt.size(); ++token, row += rows.size(1))
      values[index].insert(values[index].end(), row, row + width);
  }
  return values;
}

}  // namespace onmt
