#pragma once

#include <cstdint>

#include "onmt/ops/backend.h"

namespace onmt::testing {

struct StandInCounts {
  std::int64_t operators = 0;   // Each would be at least one kernel launch on a GPU.
  std::int64_t host_reads = 0;  // Each would wait for the GPU.
};

// A device that computes on the CPU, but is to LibTorch and to us as foreign as a GPU: it refuses
// host operands, has a meter of its own, and counts what is slow on a real one.
c10::Device stand_in_device();
StandInCounts& stand_in_counts();

// A real GPU if ONMT_TEST_DEVICE is cuda, and else the stand-in.
c10::Device gpu_or_stand_in();

// As make_backend, but the stand-in runs our GPU kernels on the emulator.
ops::Backend backend_on(c10::Device device, at::ScalarType dtype,
                        const DeviceOptions& options = {});

}  // namespace onmt::testing
