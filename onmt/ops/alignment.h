#pragma once

#include <vector>

#include "onmt/ops/types.h"

// Operators that look at attention weights, averaged over the first `heads` heads.
namespace onmt::ops {

// For each query row, the positions of the keys that it should attend to.
using LinksByRow = std::vector<std::vector<std::int32_t>>;

// Guided alignment: returns the sum over rows of the mean of -log weight over the row's links.
// Adds its gradient, times `scale`, to the fp32 sums `query_gradient` and `key_gradient`.
Tensor alignment_loss(const QueryKeyValue& inputs, const Attention& attention, std::int64_t heads,
                      const LinksByRow& links, float scale, const Tensor& query_gradient,
                      const Tensor& key_gradient);

// All of each query's weights: [tokens, keys] fp32, filled up with 0. No sentence has more keys.
Tensor mean_weights(const QueryKeyValue& inputs, const Attention& attention, std::int64_t heads,
                    std::int64_t keys);

}  // namespace onmt::ops
