#include "onmt/device/device.h"

#include <ATen/Context.h>
#include <ATen/Parallel.h>
#include <sched.h>

#include <fstream>
#include <thread>

#include "onmt/base/error.h"
#include "onmt/base/log.h"
#include "onmt/base/units.h"
#include "onmt/device/cuda.h"
#include "onmt/device/memory_meter.h"

namespace onmt {
namespace {

// The number after `label` in a file of the system's, or its first number if the label is empty.
std::optional<std::int64_t> system_number(const char* path, std::string_view label = {}) {
  std::ifstream file(path);
  for (std::string word; !label.empty() && file >> word && word != label;) {
  }
  std::int64_t number = 0;
  return file >> number ? std::optional(number) : std::nullopt;
}

std::int64_t free_host_memory() {
  std::int64_t free = kUnlimited;
  if (const auto kilobytes = system_number("/proc/meminfo", "MemAvailable:"))
    free = *kilobytes << 10;
  if (const auto container = system_number("/sys/fs/cgroup/memory.max")) {
    free = std::min(free,
                    *container - system_number("/sys/fs/cgroup/memory.stat", "anon").value_or(0));
  }
  return free;
}

int allowed_cores(int processes) {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof(cores), &cores) != 0) return 1;
  // LibTorch's default leaves out hyperthreads, and follows OMP_NUM_THREADS.
  const int machine = static_cast<int>(std::thread::hardware_concurrency());
  int count = std::min({CPU_COUNT(&cores), at::get_num_threads(), machine / processes});
  std::ifstream container("/sys/fs/cgroup/cpu.max");
  if (int quota = 0, period = 0; container >> quota >> period && period > 0) {
    count = std::min(count, (quota + period - 1) / period / processes);
  }
  return std::max(count, 1);
}

std::int64_t open_gpu(c10::Device device, c10::ScalarType dtype, bool tf32) {
  if (!is_present(device)) {
    const std::string why = cuda::is_built()
                                ? fmt::format("this machine shows {} GPUs", cuda::device_count())
                                : "this build has no CUDA (make build FLAVOR=cuda has)";
    throw InputError(fmt::format("GPU {} was asked for, but {}; use -device cpu to run on the CPU",
                                 static_cast<int>(device.index()), why));
  }
  const cuda::Card card = cuda::open(device.index());
  if (dtype == c10::kBFloat16 && cuda::capability(device.index()) < 80) {
    throw InputError(fmt::format("the {} has no bf16 arithmetic; use fp16", card.name));
  }
  at::Context& libtorch = at::globalContext();
  libtorch.setAllowTF32CuBLAS(tf32);
  libtorch.setAllowFP16ReductionCuBLAS(false);  // A product's partial sums stay in fp32.
  libtorch.setAllowBF16ReductionCuBLAS(false);
  log::info("GPU {}: {}, {} free", static_cast<int>(device.index()), card.name,
            format_bytes(card.free_bytes));
  return card.free_bytes;
}

}  // namespace

void DeviceOptions::describe(OptionSet& option) {
  option.section("Device");
  option("device", device, "cpu, cuda, cuda:N or auto; overrides gpu_ranks and gpu.").incidental();
  option("threads", threads, at_least(1), "CPU threads; by default the cores allowed.")
      .incidental();
  option("memory_limit", memory_limit, above(0),
         "Cap on tensor memory, as in 22GB or 8GiB; by default what is free, less headroom.");
  option("tf32", tf32, "In fp32 on a GPU, round the operands of products to 10 bits, for speed.")
      .incidental();
}

c10::Device DeviceOptions::wanted(std::optional<int> gpu) const {
  if (device == "cpu" || (device == "auto" && cuda::device_count() == 0)) {
    gpu.reset();
  } else if (device == "cuda" || device == "auto") {
    gpu = 0;
  } else if (!device.empty()) {
    const bool valid =
        device.starts_with("cuda:") && scalar::parse(device.substr(5), gpu.emplace()) && *gpu >= 0;
    if (!valid) throw InputError("device '" + device + "' is none of cpu, cuda, cuda:N and auto");
  }
  if (!gpu) return c10::kCPU;
  return {c10::kCUDA, static_cast<c10::DeviceIndex>(std::min(*gpu, 127))};
}

bool is_present(c10::Device device) {
  return !device.is_cuda() || device.index() < cuda::device_count();
}

std::int64_t open_device(c10::Device device, c10::ScalarType dtype, const DeviceOptions& options,
                         int processes) {
  at::set_num_threads(options.threads.value_or(allowed_cores(processes)));
  if (options.tf32 && (!device.is_cuda() || dtype != c10::kFloat)) {
    log::warning("tf32 has no effect except in fp32 on a GPU");
  }
  const std::int64_t free =
      device.is_cuda() ? open_gpu(device, dtype, options.tf32) : free_host_memory() / processes;
  // CUDA's context grows as kernels and NCCL are loaded. The host also holds the data, and
  // everybody else's programs.
  const std::int64_t by_default =
      device.is_cuda() ? std::max<std::int64_t>(free - Allowance::of(device).context, 0)
                       : free / 10 * 9;
  const std::int64_t limit = options.memory_limit ? options.memory_limit->bytes : by_default;
  if (limit > free) {
    log::warning("memory_limit is {}, but only {} is free", format_bytes(limit),
                 format_bytes(free));
  }
  memory_meter(device).set_limit(limit);
  return limit;
}

Allowance Allowance::of(c10::Device device) {
  return device.is_cuda()
             ? Allowance{.workspaces = 100'000'000, .share = 0.03, .context = 600'000'000}
             : Allowance{};
}

std::int64_t Allowance::on_top_of(std::int64_t tensor_bytes) const {
  return workspaces + static_cast<std::int64_t>(share * static_cast<double>(tensor_bytes));
}

std::int64_t Allowance::tensor_bytes_within(std::int64_t limit) const {
  if (limit == kUnlimited) return limit;
  return static_cast<std::int64_t>(static_cast<double>(limit - workspaces) / (1 + share));
}

}  // namespace onmt
