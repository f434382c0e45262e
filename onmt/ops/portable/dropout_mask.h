#pragma once

#include "onmt/ops/types.h"

namespace onmt::ops::portable {

// 0 for dropped elements and 1 / (1 - rate) for kept ones, in fp32. The three int32 arguments
// broadcast against each other; `heads` may be undefined.
Tensor dropout_factors(const Dropout& dropout, const Tensor& row_keys, const Tensor& heads,
                       const Tensor& columns);

}  // namespace onmt::ops::portable
