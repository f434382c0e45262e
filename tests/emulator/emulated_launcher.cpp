#include "tests/emulator/emulated_launcher.h"

#include <c10/util/Exception.h>
#include <sanitizer/asan_interface.h>

#include <map>
#include <mutex>

#include "tests/emulator/cuda_builtins.h"
// The kernels need the built-ins first.
#include "onmt/ops/cuda/kernels/all.cuh"

namespace onmt::ops::gpu {

constexpr int kSharedBytes = 99 << 10;  // As on an RTX 4090.

// NOLINTNEXTLINE(misc-use-internal-linkage)
Vector<float, 4> shared_memory[kSharedBytes / 16];

namespace {

using Entry = std::function<void(const void*)>;

template <class Arguments>
Entry entry(void (*kernel)(Arguments)) {
  return [kernel](const void* arguments) { kernel(*static_cast<const Arguments*>(arguments)); };
}

template <class T>
std::map<std::string, Entry> entries_for(const std::string& type) {
  const auto name = [&](const std::string& kernel, int size = 0) {
    return kernel + "<" + type + (size > 0 ? ", " + std::to_string(size) : "") + ">";
  };
  return {{name("embed"), entry(embed<T>)},
          {name("dropout"), entry(dropout<T>)},
          {name("add_normalize"), entry(add_normalize<T>)},
          {name("add_normalize_backward"), entry(add_normalize_backward<T>)},
          {name("activate"), entry(activate<T>)},
          {name("activate_backward"), entry(activate_backward<T>)},
          {name("attend", 32), entry(attend<T, 32>)},
          {name("attend", 64), entry(attend<T, 64>)},
          {name("attend", 128), entry(attend<T, 128>)},
          {name("attend_backward", 32), entry(attend_backward<T, 32>)},
          {name("attend_backward", 64), entry(attend_backward<T, 64>)},
          {name("attend_backward", 128), entry(attend_backward<T, 128>)},
          {name("attend_cached", 1), entry(attend_cached<T, 1>)},
          {name("attend_cached", 4), entry(attend_cached<T, 4>)},
          {name("cross_entropy"), entry(cross_entropy<T>)},
          {name("consistency_loss"), entry(consistency_loss<T>)},
          {name("best_tokens"), entry(best_tokens<T>)},
          {name("widen"), entry(widen<T>)},
          {name("descend"), entry(descend<T>)},
          {name("adam"), entry(adam<T>)}};
}

const std::map<std::string, Entry>& entries() {
  static const std::map<std::string, Entry> all = [] {
    std::map<std::string, Entry> table = entries_for<float>("float");
    table.merge(entries_for<Fp16>("Fp16"));
    table.merge(entries_for<Bf16>("Bf16"));
    table.insert({{"adam_direction<float>", entry(adam_direction<float>)},
                  {"adam_8bit_direction<float>", entry(adam_8bit_direction<float>)},
                  {"adafactor_columns<float>", entry(adafactor_columns<float>)},
                  {"adafactor_rows<float>", entry(adafactor_rows<float>)},
                  {"adafactor_rows<Bf16>", entry(adafactor_rows<Bf16>)},
                  {"adafactor_factor<float>", entry(adafactor_factor<float>)}});
    return table;
  }();
  return all;
}

}  // namespace
}  // namespace onmt::ops::gpu

namespace onmt::testing {

void EmulatedLauncher::launch(const std::string& kernel, const ops::LaunchGrid& grid,
                              const void* arguments) const {
  using namespace ops::gpu;
  TORCH_CHECK(grid.threads > 0 && grid.threads <= 1024 && grid.threads % kWarpSize == 0);
  TORCH_CHECK(grid.shared_bytes <= kSharedBytes);
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  const Entry& run = entries().at(kernel);
  ASAN_POISON_MEMORY_REGION(shared_memory, kSharedBytes);
  ASAN_UNPOISON_MEMORY_REGION(shared_memory, grid.shared_bytes);

  blockDim = {static_cast<unsigned>(grid.threads)};
  gridDim = {static_cast<unsigned>(grid.blocks), static_cast<unsigned>(grid.blocks_y)};
  for (blockIdx.y = 0; blockIdx.y < gridDim.y; ++blockIdx.y) {
    for (blockIdx.x = 0; blockIdx.x < gridDim.x; ++blockIdx.x) {
      std::memset(shared_memory, 0xff, grid.shared_bytes);  // NaN, for whoever reads too early.
      emulator::run_block(blockDim.x, /*backwards=*/blockIdx.x % 2 == 1, [&] { run(arguments); });
    }
  }
}

std::vector<std::string> EmulatedLauncher::kernels() {
  std::vector<std::string> names;
  for (const auto& [name, run] : ops::gpu::entries()) names.push_back(name);
  return names;
}

}  // namespace onmt::testing
