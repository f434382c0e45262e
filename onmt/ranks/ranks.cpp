#include "onmt/ranks/ranks.h"

#include <ATen/ATen.h>

#include <numeric>
#include <thread>

#include "onmt/base/log.h"
#include "onmt/base/signals.h"
#include "onmt/ranks/store.h"

namespace onmt {

using namespace std::chrono_literals;

namespace {

// The store fails once the rank that serves it is gone.
void exchange(const std::function<void()>& work) {
  try {
    work();
  } catch (const c10::DistError&) {
    throw RankLost("another rank can no longer be reached");
  }
}

}  // namespace

Ranks::Ranks(const Placement& place, const RankOptions& options, at::Device device,
             std::span<const std::string> arguments)
    : place_(place),
      device_(device),
      timeout_(static_cast<std::int64_t>(std::min(options.timeout, 1e9) * 1000)) {
  if (size() == 1) return;
  const bool starts_others = place.launcher == Placement::Launcher::none;
  if (!starts_others) end_with_parent();
  if (device.is_cpu()) between_hosts_ = connect_mpi(place);
  if (!between_hosts_) between_hosts_ = store_ = std::make_shared<Store>(place, timeout_);

  for (int local = 1; starts_others && local < place.local_size; ++local) {
    Placement other = place;
    other.rank = place.local_size == size() ? local : options.gpu_ranks[local];
    other.local_rank = local;
    other.port = store_->port();
    children_.emplace_back(arguments, other.as_environment());
  }
  between_devices_ = device.is_cuda() ? store_->connect_nccl() : between_hosts_;
  if (device.is_cuda()) {
    // NCCL takes its memory in its first sum, and waits there with no deadline. So that sum comes
    // before the model, and straight after every rank has shown that it is alive.
    gather(0);
    start_sum(at::zeros({1}, device));
    finish_sums();
  }
  log::info("{} ranks, which sum their gradients through {}", size(),
            device.is_cuda() ? "NCCL"
            : store_         ? "TCP; under mpirun, MPI would be faster"
                             : "MPI");
}

Ranks::~Ranks() = default;

std::vector<double> Ranks::gather(double value) {
  std::vector<double> values(size());
  values[rank()] = value;
  if (size() > 1)
    exchange([&] {
      wait(between_hosts_->start_sum(at::from_blob(values.data(), size(), at::kDouble)));
    });
  return values;
}

// Each rank fills its own stretch of a buffer of zeros, and the buffers are summed.
std::vector<std::vector<std::int32_t>> Ranks::gather(const std::vector<std::int32_t>& numbers) {
  const std::vector<double> sizes = gather(static_cast<double>(numbers.size()));
  const auto start_of = [&](int rank) {
    return static_cast<std::int64_t>(std::reduce(sizes.begin(), sizes.begin() + rank));
  };
  std::vector<double> all(start_of(size()));
  std::ranges::copy(numbers, all.begin() + start_of(rank()));

  constexpr std::int64_t kPiece = 1 << 19;  // Small enough not to show in a GPU's memory plan.
  for (const at::Tensor& piece :
       at::from_blob(all.data(), std::ssize(all), at::kDouble).split(kPiece)) {
    const at::Tensor sum = piece.to(device_);
    start_sum(sum);
    finish_sums();
    piece.copy_(sum);
  }
  std::vector<std::vector<std::int32_t>> by_rank(size());
  for (int rank = 0; rank < size(); ++rank) {
    by_rank[rank].assign(all.begin() + start_of(rank), all.begin() + start_of(rank + 1));
  }
  return by_rank;
}

void Ranks::start_sum(const at::Tensor& tensor) {
  if (size() == 1) return;
  exchange([&] {
    sums_.push_back(between_devices_->start_sum(tensor));
    poll_sums();
  });
}

bool Ranks::poll_sums() {
  while (!sums_.empty() && sums_.front()()) sums_.pop_front();
  return sums_.empty();
}

void Ranks::finish_sums() {
  exchange([&] { wait([&] { return poll_sums(); }); });
}

void Ranks::outlive_the_others() {
  has_work_ = true;
  if (store_) outlive_parent();
}

void Ranks::wait(const Transport::Poll& is_done) {
  constexpr auto kPatienceAfterSignal = 15s;  // torchrun kills after 30.
  const auto start = std::chrono::steady_clock::now();
  std::optional<std::chrono::steady_clock::duration> signalled_at;
  for (auto next_check = 100ms; !is_done();) {
    const auto waited = std::chrono::steady_clock::now() - start;
    if (waited > next_check) {
      throw_if_another_failed();
      next_check += 100ms;
    }
    if (has_work_ && first_stop_signal() != 0 && place_.launcher != Placement::Launcher::none &&
        !signalled_at)
      signalled_at = waited;
    if (signalled_at && waited - *signalled_at > kPatienceAfterSignal)
      throw RankLost("the launcher is stopping the run, and another rank does not answer");
    if (waited > timeout_) {
      throw RankLost(fmt::format(
          "another rank has not answered for {:g} seconds; if it is only slow, raise timeout",
          std::chrono::duration<double>(timeout_).count()));
    }
    std::this_thread::sleep_for(waited < 1s ? 50us : 2ms);
  }
}

void Ranks::throw_if_another_failed() {
  if (!store_) return;
  // A rank reports before it ends, so its end is looked for first and its report preferred.
  std::optional<std::string> failure;
  int local = 0;
  for (Child& child : children_) {
    ++local;
    if (const int status = child.status().value_or(0); status != 0) {
      failure = fmt::format("this host's rank {} has ended with status {}", local, status);
    }
  }
  if (const auto reported = store_->failure()) failure = reported;
  if (failure) throw RankLost(*failure);
}

void Ranks::close() {
  if (size() == 1) return;
  gather(0);
  if (between_devices_ != between_hosts_) between_devices_->close();
  between_hosts_->close();
}

void Ranks::fail(const std::string& message) {
  if (!store_) return;
  try {
    store_->report_failure(fmt::format("rank {} has failed: {}", rank(), message));
    store_->close();
  } catch (const c10::DistError&) {
    log::write(log::Level::error, "Rank 0 can no longer be reached");
  }
}

}  // namespace onmt
