#pragma once

#include "onmt/translate/ensemble/ensemble.h"

namespace onmt {

// As DecodingState::step, for rows whose sequences are a KvCache's. The arguments must outlive it.
std::unique_ptr<ModelStep> make_ensemble_step(const Ensemble& ensemble,
                                              std::span<const KeyValueCache> caches,
                                              std::span<const StepRow> rows, std::int64_t steps,
                                              bool whole_beams);

}  // namespace onmt
