#pragma once

#include "onmt/ops/backend.h"

namespace onmt::ops {

// What a model asks of the kernels.
struct ModelSizes {
  std::int64_t width = 0;
  Heads heads;
  std::int64_t feed_forward = 0;
  std::int64_t vocabulary = 0;
  Activation activation = Activation::relu;
  bool rms_norm = false;
  bool position_bias = false;  // T5 or ALiBi.
  bool trains = false;

  std::int64_t query_width() const { return heads.query * heads.width; }
};

// Fused kernels differ from card to card and from release to release, so none is trusted before it
// has matched the portable version at the model's own sizes. Nothing is timed, so that a busy
// card gets the same kernels as an idle one. Returns the backend without those that fail, and warns
// of each; one that faults is named in an error. A CPU's is returned as it is. The trials keep
// within `memory`.
Backend checked(const Backend& backend, const ModelSizes& sizes, std::int64_t memory);

}  // namespace onmt::ops
