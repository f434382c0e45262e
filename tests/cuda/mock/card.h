#pragma once

#include <cuda_runtime_api.h>

#include <mutex>
#include <string_view>
#include <unordered_map>

#include "tests/cuda/mock/mock.h"

namespace onmt::mock {

// The state that the mock's libraries share.
class Card {
 public:
  // LibTorch calls in before and after the lifetime of any static object, so this is never
  // destroyed.
  static Card& get();

  const cudaDeviceProp& properties() const { return properties_; }
  int capability() const { return 10 * properties_.major + properties_.minor; }
  bool has_quirk(std::string_view quirk) const { return quirk_ == quirk; }

  // Each is false if the card would refuse.
  bool launch(const std::string& name, dim3 grid, dim3 block, std::size_t shared_bytes);
  bool allocate(std::uintptr_t handle, std::size_t bytes);

  void release(std::uintptr_t handle);
  void queue(const std::string& name, bool is_gemm = false);

  // After a kernel's fault, every call that waits for the card fails.
  cudaError_t status() const { return status_; }

  // A made-up clock, on which each launch takes the same time unless it is the slow one.
  float milliseconds() const { return static_cast<float>(microseconds_) / 1000; }

  const Counts& counts() const { return counts_; }

 private:
  Card();
  bool is_named(std::string_view kind, const std::string& kernel) const;

  cudaDeviceProp properties_{};
  std::string quirk_;
  std::mutex mutex_;
  Counts counts_;
  std::unordered_map<std::uintptr_t, std::size_t> allocations_;
  std::int64_t microseconds_ = 0;
  cudaError_t status_ = cudaSuccess;
};

// Addresses that fault when the host reads or writes them.
void* reserve_addresses(std::size_t bytes);

}  // namespace onmt::mock
