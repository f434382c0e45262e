#pragma once

#include <torch/csrc/distributed/c10d/Store.hpp>

#include "onmt/ranks/transport.h"

namespace onmt {

// LibTorch's key-value server, where ranks meet and report failures. It also sums what is small,
// and the gradients of CPU ranks that have no MPI.
class Store final : public Transport {
 public:
  // Rank 0 serves it, unless torchrun does.
  Store(const Placement& place, std::chrono::milliseconds timeout);

  int port() const { return port_; }

  Poll start_sum(const at::Tensor& tensor) override;
  void close() override;

  // Only the first failure is kept, since the others follow from it.
  void report_failure(const std::string& message);
  std::optional<std::string> failure() const;

  // The same ranks, connected through NCCL.
  std::unique_ptr<Transport> connect_nccl() const;

 private:
  bool finish_sum(const at::Tensor& tensor, const std::string& name) const;

  Placement place_;

  int port_ = 0;
  c10::intrusive_ptr<c10d::Store> store_;
  std::int64_t sums_ = 0;
};

}  // namespace onmt
