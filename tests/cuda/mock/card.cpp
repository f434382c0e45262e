#include "tests/cuda/mock/card.h"

#include <sys/mman.h>

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <utility>

namespace onmt::mock {
namespace {

std::string variable(const char* name, const char* otherwise = "") {
  const char* value = std::getenv(name);
  return value ? value : otherwise;
}

void write_report() {
  std::ofstream report(variable("ONMT_MOCK_REPORT"));
  for (const auto& [name, count] : counts().by_name) report << count << ' ' << name << '\n';
}

}  // namespace

// An RTX 3090, an RTX 4090, an H100 or an RTX 5090.
Card::Card() : quirk_(variable("ONMT_MOCK_QUIRK")) {
  const int capability = std::stoi(variable("ONMT_MOCK_CARD", "89"));
  const bool is_h100 = capability == 90;
  cudaDeviceProp& card = properties_;
  std::snprintf(card.name, sizeof(card.name), "mock sm_%d", capability);
  card.major = capability / 10;
  card.minor = capability % 10;
  card.totalGlobalMem = std::size_t{is_h100 ? 80U : capability == 120 ? 32U : 24U} << 30;
  card.multiProcessorCount = is_h100 ? 132 : capability == 86 ? 82 : capability == 89 ? 128 : 170;
  card.warpSize = 32;
  card.maxThreadsPerBlock = card.maxThreadsDim[0] = card.maxThreadsDim[1] = 1024;
  card.maxThreadsDim[2] = 64;
  card.maxThreadsPerMultiProcessor = is_h100 ? 2048 : 1536;
  card.maxBlocksPerMultiProcessor = 16;
  card.maxGridSize[0] = INT32_MAX;
  card.maxGridSize[1] = card.maxGridSize[2] = 65535;
  card.regsPerBlock = card.regsPerMultiprocessor = 65536;
  card.sharedMemPerBlock = 48 << 10;
  card.sharedMemPerBlockOptin = (is_h100 ? 227 : 99) << 10;
  card.sharedMemPerMultiprocessor = card.sharedMemPerBlockOptin + 1024;
  if (!variable("ONMT_MOCK_REPORT").empty()) std::atexit(write_report);
}

Card& Card::get() {
  static Card& card = *new Card;
  return card;
}

bool Card::is_named(std::string_view kind, const std::string& kernel) const {
  return quirk_.starts_with(kind) && kernel.find(quirk_.substr(kind.size())) != std::string::npos;
}

bool Card::launch(const std::string& name, dim3 grid, dim3 block, std::size_t shared_bytes) {
  const auto within = [](unsigned size, int most) {
    return size > 0 && std::cmp_less_equal(size, most);
  };
  if (!within(grid.x, properties_.maxGridSize[0]) || !within(grid.y, properties_.maxGridSize[1]) ||
      !within(grid.z, properties_.maxGridSize[2]) ||
      !within(block.x * block.y * block.z, properties_.maxThreadsPerBlock) ||
      shared_bytes > properties_.sharedMemPerBlockOptin) {
    return false;
  }
  queue(name);
  return true;
}

void Card::queue(const std::string& name, bool is_gemm) {
  const std::scoped_lock lock(mutex_);
  ++counts_.launches;
  ++counts_.by_name[name];
  if (is_gemm) ++counts_.gemms;
  microseconds_ += is_named("slow:", name) ? 1000 : 5;
  const bool is_late = counts_.by_name[name] >= 5;
  if (is_named("fault:", name) || (is_late && is_named("late-fault:", name)))
    status_ = cudaErrorIllegalAddress;
}

bool Card::allocate(std::uintptr_t handle, std::size_t bytes) {
  const std::scoped_lock lock(mutex_);
  if (counts_.allocated_bytes + bytes > properties_.totalGlobalMem) return false;
  allocations_[handle] = bytes;
  counts_.allocated_bytes += static_cast<std::int64_t>(bytes);
  return true;
}

void Card::release(std::uintptr_t handle) {
  const std::scoped_lock lock(mutex_);
  counts_.allocated_bytes -= static_cast<std::int64_t>(allocations_[handle]);
  allocations_.erase(handle);
}

void* reserve_addresses(std::size_t bytes) {
  return mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}

const Counts& counts() { return Card::get().counts(); }

}  // namespace onmt::mock
