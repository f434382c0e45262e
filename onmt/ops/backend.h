#pragma once

#include <memory>

#include "onmt/ops/kernels.h"

namespace onmt::ops {

// Where and how a model computes.
struct Backend {
  at::Device device = at::kCPU;
  at::ScalarType dtype = at::kFloat;  // Of activations and of the weights' working copy.
  std::shared_ptr<const Kernels> kernels;

  // Allocates what `kernels` would, on this device or on Meta, and may skip the arithmetic.
  std::shared_ptr<const Kernels> shape_kernels;

  // This backend's twin on the Meta device, where nothing is allocated but all is counted.
  Backend rehearsal() const;
};

// The best kernels for the device. With `present` false the device is only planned for.
Backend make_backend(at::Device device, at::ScalarType dtype, bool present = true);

}  // namespace onmt::ops
