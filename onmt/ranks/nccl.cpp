#include "onmt/ranks/store.h"

#ifdef ONMT_CUDA

#define USE_C10D_NCCL
#include <torch/csrc/distributed/c10d/PrefixStore.hpp>
#include <torch/csrc/distributed/c10d/ProcessGroupNCCL.hpp>

namespace onmt {
namespace {

class Nccl final : public Transport {
 public:
  explicit Nccl(c10::intrusive_ptr<c10d::Backend> group) : group_(std::move(group)) {}

  // Kernels that wait for a dead rank would otherwise keep this process from ending.
  ~Nccl() override {
    if (!is_closed_) group_->abort();
  }

  // The sum runs on a stream of its own, after the work that is queued so far.
  Poll start_sum(const at::Tensor& tensor) override {
    std::vector<at::Tensor> tensors{tensor};
    return [work = group_->allreduce(tensors)] { return work->isCompleted() && work->wait(); };
  }

  void close() override {
    is_closed_ = true;
    group_->shutdown();
  }

 private:
  c10::intrusive_ptr<c10d::Backend> group_;
  bool is_closed_ = false;
};

}  // namespace

std::unique_ptr<Transport> Store::connect_nccl() const {
  auto options = c10d::ProcessGroupNCCL::Options::create();
  options->timeout =
      2 * store_->getTimeout();  // Our own deadline comes first, and with a clearer message.
  return std::make_unique<Nccl>(c10::make_intrusive<c10d::ProcessGroupNCCL>(
      c10::make_intrusive<c10d::PrefixStore>("nccl", store_), place_.rank, place_.size, options));
}

}  // namespace onmt

#else

std::unique_ptr<onmt::Transport> onmt::Store::connect_nccl() const {
  throw std::logic_error("this build has no CUDA");
}

#endif
