#include "onmt/commands/process.h"

#include <ATen/Parallel.h>

#include <cstdlib>

#include "onmt/commands/commands.h"
#include "onmt/device/cuda.h"
#include "onmt/device/faults.h"
#include "onmt/device/memory_meter.h"

namespace onmt {

int run_program_on_libtorch(void (*command)(Arguments), int argc, char** argv) {
  const auto metered = [command](Arguments arguments) {
    install_memory_meters();
    try {
      command(arguments);
    } catch (const c10::Error& error) {
      throw std::runtime_error(explain(error));
    }
  };
  return run_program(metered, argc, argv);
}

int take_device(c10::Device device, c10::ScalarType dtype, const DeviceOptions& options,
                int processes) {
  // Packed batches all differ in size; segments that can grow keep that from fragmenting the card.
  if (device.is_cuda() && is_present(device) && cuda::can_grow_segments(device.index()) &&
      std::getenv("PYTORCH_ALLOC_CONF") == nullptr) {
    setenv("PYTORCH_CUDA_ALLOC_CONF", "expandable_segments:True", /*replace=*/0);
  }
  check_device(device, dtype, options);
  if (device.is_cuda()) {
    cuda::make_current(device.index());
    set_cublas_precision(options.tf32);
  }
  const int threads = options.thread_count(processes);
  at::set_num_threads(threads);
  return threads;
}

std::int64_t cap_memory(c10::Device device, const DeviceOptions& options, int processes) {
  const std::int64_t budget = options.memory_budget(device, processes);
  memory_meter(device).set_limit(budget);
  return budget;
}

}  // namespace onmt
