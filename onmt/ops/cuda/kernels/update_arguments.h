#pragma once

#include "onmt/ops/cuda/kernels/arguments.h"
#include "onmt/ops/update_math.h"

// The arguments of the kernels in updates.cuh and adafactor.cuh.
namespace onmt::ops::gpu {

struct WidenArguments {
  const signed char* codes;  // [rows, width]
  const float* scales;
  Rows output;
  int rows;
  int width;
};

// Without scales, the moments are fp32.
struct AdamDirectionArguments {
  float* gradient;
  void* mean;
  void* square;
  float* scales;
  Int64 size;
  MomentRates rates;
  unsigned rounding_key;
};

struct DescentArguments {
  float* master;  // Null if `narrow` is the only copy.
  Rows narrow;
  float* direction;
  float* average;
  const float* factor;
  Int64 size;
  DescentRates rates;
  unsigned rounding_key;
};

// All matrices are contiguous.
struct AdafactorArguments {
  float* gradient;
  Rows weights;
  float* mean;
  float* rows;
  float* columns;
  float* squares;  // [rows, 2]: the weights' sum, and the direction's.
  float* factor;
  int height;
  int width;
  MomentRates rates;
};

}  // namespace onmt::ops::gpu
