#pragma once

#include "onmt/ops/cpu/simd/primitives.h"

// GEMMs in fp32 that skip the zeros of their left operand. A ReLU leaves half of its outputs at 0
// when training starts, and up to 96% in the end; their gradients are 0 in the same places.
//
// The other terms are added in the order of k, as in the dense GEMM. So for finite operands the two
// give the same result, and the choice between them is one of speed alone.
namespace onmt::ops::simd {

// Whether `a` is fp32, and by a sample has enough zeros for these to be quicker.
bool is_sparse(const Block& a);

// As `multiply`. All are fp32, and any of them may be transposed.
void multiply_sparse(const Block& a, const Block& b, const Block& start, const Block& out);

// As `multiply_packed`.
void multiply_sparse_packed(const Block& a, const float* panels, const float* bias,
                            const Block& out);

}  // namespace onmt::ops::simd
