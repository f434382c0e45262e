#pragma once

#include <ATen/core/Tensor.h>

#include <chrono>
#include <functional>
#include <memory>

#include "onmt/ranks/placement.h"

namespace onmt {

// The one collective call, and all that differs between GPUs and CPUs.
class Transport {
 public:
  // Moves the work on, and says whether it is done. It is not called again after that.
  using Poll = std::function<bool()>;

  virtual ~Transport() = default;

  // Starts to replace a contiguous fp32 or fp64 tensor by its sum over the ranks. All ranks make
  // the same calls in the same order, and all get the same bits.
  virtual Poll start_sum(const at::Tensor& tensor) = 0;

  // For an end that all ranks have agreed on. Any other end just destroys the transport.
  virtual void close() = 0;
};

// Null unless an MPI library can be loaded that knows the launcher's ranks.
std::unique_ptr<Transport> connect_mpi(const Placement& place);

}  // namespace onmt
