#include "onmt/translate/footprint.h"

namespace onmt {

Footprint Footprint::of(const Job& job, const Ensemble& ensemble) {
  const SearchOptions& options = job.rules->options;
  const std::int64_t source = std::ssize(job.request.source);
  const std::int64_t prefix = std::ssize(job.request.prefix);
  const std::int64_t limit = options.step_limit(source, prefix);
  const std::int64_t usual =
      prefix + std::max<std::int64_t>(source + source / 4, options.min_length) + 8;
  const auto cache = [&](std::int64_t steps) {
    return (source + options.beam_size * steps) * ensemble.cache_bytes_per_row();
  };

  // A token passes through one layer of one model at a time.
  const auto element = static_cast<std::int64_t>(c10::elementSize(ensemble.backend.dtype));
  std::int64_t token = 0;
  for (const Transformer* model : ensemble.models) {
    const Architecture& shape = model->architecture();
    const int inner_copies = shape.activation == ops::Activation::relu ? 1 : 4;
    token = std::max(token, element * (8 * shape.width + inner_copies * shape.feed_forward));
  }
  // Ensembles and sampling work on fp32 copies of the logits.
  const std::int64_t logit = ensemble.models.size() > 1 || options.samples() ? 24 : element;
  return {.expected_cache = cache(job.was_evicted ? limit : std::min(usual, limit)),
          .most_cache = cache(limit),
          .encoding = source * token,
          .step = options.beam_size * (token + logit * job.rules->vocabulary)};
}

}  // namespace onmt
