#pragma once

#include <deque>
#include <list>

#include "onmt/ranks/child.h"
#include "onmt/ranks/transport.h"

namespace onmt {

class Store;

// Another rank has failed, has been killed, or does not answer.
class RankLost : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The processes that train together. All make the same calls in the same order. Every wait has a
// deadline, and throws RankLost as soon as another rank is known to have failed.
class Ranks {
 public:
  // Without a launcher, it starts this host's other ranks with the same `arguments`.
  explicit Ranks(const Placement& place = {}, const RankOptions& options = {},
                 at::Device device = at::kCPU, std::span<const std::string> arguments = {});
  ~Ranks();

  int rank() const { return place_.rank; }
  int size() const { return place_.size; }
  bool is_first() const { return rank() == 0; }

  // Every rank's value, in order. No rank goes on before all have come this far.
  std::vector<double> gather(double value);
  bool any(bool value) { return std::ranges::max(gather(value)) > 0; }
  std::vector<std::vector<std::int32_t>> gather(const std::vector<std::int32_t>& numbers);

  // Replaces a tensor on the device by its sum over the ranks, while the caller works on.
  void start_sum(const at::Tensor& tensor);
  void finish_sums();

  // From here on this rank has work to save. So it does not die with the process that started it,
  // and once it is told to stop, it does not wait long for a rank that the launcher has lost.
  void outlive_the_others();

  // One of the two ends a run: all ranks close together, or one fails and takes the rest along.
  void close();
  void fail(const std::string& message);

 private:
  void wait(const Transport::Poll& is_done);
  void throw_if_another_failed();
  bool poll_sums();

  Placement place_;
  at::Device device_;
  std::chrono::milliseconds timeout_;
  bool has_work_ = false;
  std::list<Child> children_;
  std::shared_ptr<Store> store_;  // Null under MPI, whose launcher passes failures on.
  std::shared_ptr<Transport> between_hosts_;
  std::shared_ptr<Transport> between_devices_;
  std::deque<Transport::Poll> sums_;
};

}  // namespace onmt
