#pragma once

#include <ATen/Parallel.h>
#include <hwy/targets.h>

#include "onmt/ops/cpu/cpu_kernels.h"
#include "onmt/ops/dropout_hash.h"
#include "tests/support/models.h"

namespace onmt::testing {

// Runs a check on the portable kernels, and on the tuned ones for each instruction set that this
// machine has, in each type and with a tolerance that suits it.
inline void for_each_kernel(
    const std::function<void(const ops::Kernels&, at::ScalarType, double)>& check) {
  const auto in_each_type = [&](const ops::Kernels& kernels, const char* name) {
    for (const auto& [type, tolerance] :
         {std::pair{at::kFloat, 2e-5}, {at::kHalf, 2e-3}, {at::kBFloat16, 2e-2}}) {
      SCOPED_TRACE(fmt::format("{}, {}", name, c10::toString(type)));
      at::manual_seed(1);
      check(kernels, type, tolerance);
    }
  };
  at::set_num_threads(3);  // So that work is shared unevenly.
  in_each_type(ops::Kernels(), "portable");
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    in_each_type(ops::CpuKernels(), hwy::TargetName(target));
  }
  hwy::SetSupportedTargetsForTest(0);
}

// An fp64 leaf of autograd with the same values.
inline Tensor exact(const Tensor& x) { return x.to(at::kDouble).requires_grad_(); }

inline ops::Dropout random_dropout(float rate, std::int64_t rows) {
  return {rate, 12345, at::randint(INT32_MIN, INT32_MAX, {rows}, at::kInt)};
}

// The mask's definition, one element at a time.
inline Tensor plain_mask(const ops::Dropout& dropout, std::int64_t columns,
                         std::uint32_t head = 0) {
  using namespace ops::dropout_hash;
  Tensor mask = at::empty({dropout.row_keys.numel(), columns}, at::kDouble);
  double* element = mask.data_ptr<double>();
  for (const std::int32_t key :
       std::span(dropout.row_keys.data_ptr<std::int32_t>(), mask.size(0))) {
    const std::uint32_t seed = hash(key + dropout.dropout_id + head * kHeadStride);
    for (std::uint32_t column = 0; column < columns; ++column) {
      const bool kept =
          std::cmp_greater_equal(hash(seed + column * kColumnStride) >> 8, threshold(dropout.rate));
      *element++ = kept ? 1 / (1.0 - dropout.rate) : 0;
    }
  }
  return mask;
}

}  // namespace onmt::testing
