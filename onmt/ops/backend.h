#pragma once

#include <memory>

#include "onmt/device/device.h"
#include "onmt/device/fusions.h"
#include "onmt/ops/cuda/launcher.h"
#include "onmt/ops/kernels.h"

namespace onmt::ops {

// Where and how a model computes.
struct Backend {
  at::Device device = at::kCPU;
  at::ScalarType dtype = at::kFloat;  // Of activations and of the weights' working copy.
  std::shared_ptr<const Kernels> kernels;

  // Allocates what `kernels` would, on this device or on Meta, and may skip the arithmetic.
  std::shared_ptr<const Kernels> shape_kernels;

  // On a GPU, what `kernels` is made of. See cuda/self_check.h before trusting them.
  Fusions fusions;
  std::shared_ptr<const Launcher> launcher;

  // This GPU with other kernels.
  Backend with(const Fusions& others) const;

  // This backend's twin on the Meta device, where nothing is allocated but all is counted.
  Backend rehearsal() const;
};

// The best kernels for the device. A GPU that is not present is only planned for.
Backend make_backend(at::Device device, at::ScalarType dtype, const DeviceOptions& options = {});

}  // namespace onmt::ops
