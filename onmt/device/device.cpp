#include "onmt/device/device.h"

#include <ATen/Context.h>
#include <ATen/Parallel.h>
#include <sched.h>

#include <thread>

#include "onmt/base/error.h"
#include "onmt/base/host.h"
#include "onmt/base/log.h"
#include "onmt/base/units.h"
#include "onmt/device/cuda.h"
#include "onmt/device/memory_meter.h"

namespace onmt {
namespace {

std::int64_t free_host_memory(int processes) {
  const std::int64_t free = host::free_memory().value_or(kUnlimited) / processes;
  const std::optional<std::int64_t> addresses = host::free_addresses();
  if (!addresses) return free;
  // Stacks, and the gaps between tensors, take addresses without taking memory. The loader has as
  // many threads again as the operators.
  constexpr std::int64_t kStackBytes = 8 << 20;
  const std::int64_t left = *addresses - 2 * at::get_num_threads() * kStackBytes;
  return std::clamp<std::int64_t>(left / 8 * 7, 0, free);
}

// The host also holds the data, and everybody else's programs.
std::int64_t host_headroom(std::int64_t free) {
  constexpr std::int64_t kForData = 256 << 20;
  return std::max(free / 10, std::min(kForData, free / 2));
}

int allowed_cores(int processes) {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof(cores), &cores) != 0) return 1;
  // LibTorch's default leaves out hyperthreads, and follows OMP_NUM_THREADS.
  const int machine = static_cast<int>(std::thread::hardware_concurrency());
  int count = std::min({CPU_COUNT(&cores), at::get_num_threads(), machine / processes});
  if (const auto quota = host::core_quota())
    count = std::min(count, static_cast<int>(*quota / processes));
  return std::max(count, 1);
}

// Nothing unless there is a driver, and it is too old for this build.
std::optional<std::string> driver_problem() {
  const int driver = cuda::driver_release();
  if (driver == 0 || driver / 1000 >= cuda::built_release() / 1000) return std::nullopt;
  const auto name = [](int release) {
    return fmt::format("{}.{}", release / 1000, release % 1000 / 10);
  };
  return fmt::format(
      "the driver runs CUDA up to {}, and this build needs {} (upgrade the driver, or run make "
      "build on this machine)",
      name(driver), name(cuda::built_release()));
}

void check_gpu(c10::Device device, c10::ScalarType dtype) {
  if (!is_present(device)) {
    const std::string why = !cuda::is_built()
                                ? "this build has no CUDA (make build FLAVOR=cuda has)"
                                : driver_problem().value_or(fmt::format(
                                      "this machine shows {} GPUs", cuda::device_count()));
    throw InputError(fmt::format("GPU {} was asked for, but {}; use -device cpu to run on the CPU",
                                 static_cast<int>(device.index()), why));
  }
  const cuda::Card card = cuda::describe(device.index());
  if (dtype == c10::kBFloat16 && !has_bf16(device)) {
    throw InputError(fmt::format("the {} has no bf16 arithmetic; use fp16", card.name));
  }
  log::info("GPU {}: {}, {} free", static_cast<int>(device.index()), card.name,
            format_bytes(card.free_bytes));
}

}  // namespace

void DeviceOptions::describe(OptionSet& option) {
  option.section("Device");
  option("device", device, "cpu, cuda, cuda:N or auto; overrides gpu_ranks and gpu.").incidental();
  option("threads", threads, at_least(1), "CPU threads; by default the cores allowed.")
      .incidental();
  option("memory_limit", memory_limit, above(0),
         "Cap on tensor memory, as in 22GB or 8GiB; by default what is free, less headroom.");
  option("tf32", tf32, "In fp32 on a GPU, round the operands of GEMMs to 10 bits, for speed.")
      .incidental();
  option("gpu_kernels", gpu_kernels,
         one_of<GpuKernels>({{"auto", GpuKernels::automatic}, {"libtorch", GpuKernels::libtorch}}),
         "On a GPU, use our own kernels where they pass their check at start-up, or never.")
      .incidental();
  Choices<Fusion> kernels;
  for (int index = 0; index < kFusionCount; ++index)
    kernels.names.emplace_back(name_of(Fusion(index)), Fusion(index));
  option("gpu_kernels_off", gpu_kernels_off, kernels,
         "Fused kernels to do without, such as one that has faulted on this card.")
      .incidental();
}

bool DeviceOptions::allows(Fusion fusion) const {
  return std::ranges::count(gpu_kernels_off, fusion) == 0 &&
         (gpu_kernels == GpuKernels::automatic || !is_ours(fusion));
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

void set_cublas_precision(bool tf32) {
  at::Context& libtorch = at::globalContext();
  libtorch.setAllowTF32CuBLAS(tf32);
  libtorch.setAllowFP16ReductionCuBLAS(false);
  libtorch.setAllowBF16ReductionCuBLAS(false);
}

bool has_bf16(c10::Device present) {
  return !present.is_cuda() || cuda::capability(present.index()) >= 80;
}

void check_device(c10::Device device, c10::ScalarType dtype, const DeviceOptions& options) {
  if (options.tf32 && (!device.is_cuda() || dtype != c10::kFloat)) {
    log::warning("tf32 has no effect except in fp32 on a GPU");
  }
  if (device.is_cuda()) {
    check_gpu(device, dtype);
  } else if (const auto problem = options.device == "auto" ? driver_problem() : std::nullopt) {
    log::warning("Running on the CPU, since {}", *problem);
  }
}

int DeviceOptions::thread_count(int processes) const {
  return threads.value_or(allowed_cores(processes));
}

std::int64_t DeviceOptions::memory_budget(c10::Device where, int processes) const {
  const std::int64_t free =
      where.is_cuda() ? cuda::describe(where.index()).free_bytes : free_host_memory(processes);
  // CUDA's context grows as kernels are loaded.
  const std::int64_t headroom =
      where.is_cuda() ? Allowance::of(where).context : host_headroom(free);
  const std::int64_t by_default = std::max<std::int64_t>(free - headroom, 0);
  const std::int64_t limit = memory_limit ? memory_limit->bytes : by_default;
  if (limit > free) {
    log::warning("memory_limit is {}, but only {} is free", format_bytes(limit),
                 format_bytes(free));
  }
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
