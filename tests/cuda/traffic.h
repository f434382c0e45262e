#pragma once

#include <cstdint>
#include <functional>

namespace onmt::testing {

struct Traffic {
  std::int64_t launches = 0;  // Kernels, GEMMs, copies and fills.

  // Logical bytes outside GEMMs: the sizes of the operands and results of each innermost operator
  // that launches something. A column sum counts even where it is done as a GEMM.
  std::int64_t bytes = 0;
};

// What `work` asks of the mock card.
Traffic traffic_of(const std::function<void()>& work);

}  // namespace onmt::testing
