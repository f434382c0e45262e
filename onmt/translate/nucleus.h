#pragma once

#include "onmt/ops/types.h"

namespace onmt {

// Cuts whole sorted distributions down to the columns that nucleus sampling can draw from, so that
// a GPU need not send the host its whole vocabulary for every hypothesis. Returns, for each row,
// the mass that was cut off, as Prediction::unlisted_mass takes it.
std::vector<double> keep_nucleus(ops::BestTokens& sorted, double top_p, double temperature);

}  // namespace onmt
