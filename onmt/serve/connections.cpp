#include "onmt/serve/connections.h"

#include <sys/ioctl.h>
#include <sys/socket.h>

#include <utility>

namespace onmt {

Connections::Connections(std::size_t threads, std::size_t body_bytes)
    : workers_(threads), free_body_bytes_(body_bytes) {
  for (Worker& worker : workers_) {
    idle_.push_back(&worker);
    worker.thread = std::thread([this, &worker] { run(worker); });
  }
}

Connections::~Connections() {
  std::unique_lock lock(mutex_);
  is_closing_ = true;
  lock.unlock();
  for (Worker& worker : workers_) worker.woken.notify_one();
  for (Worker& worker : workers_) worker.thread.join();
}

// The thread that was busy last takes it. Were they taken in turn, memory would creep up until each
// had filled its stack and its caches.
void Connections::serve(std::function<void()> work) {
  constexpr std::chrono::milliseconds kPatience(100);
  std::unique_lock lock(mutex_);
  while (idle_.empty()) {
    cut_off_stalled(kPatience, /*with_body=*/false);
    has_room_.wait_for(lock, kPatience / 10);
  }
  idle_.back()->work = std::move(work);
  idle_.back()->woken.notify_one();
  idle_.pop_back();
}

void Connections::run(Worker& worker) {
  std::unique_lock lock(mutex_);
  while (true) {
    worker.woken.wait(lock, [&] { return worker.work || is_closing_; });
    const std::function<void()> work = std::exchange(worker.work, nullptr);
    if (!work) return;
    lock.unlock();
    work();
    lock.lock();
    idle_.push_back(&worker);
    has_room_.notify_all();
  }
}

// A client whose bytes lie unread is waiting for us, not we for it.
bool Connections::cut_off_stalled(std::chrono::milliseconds patience, bool with_body) {
  Client* longest = nullptr;
  auto since = std::chrono::steady_clock::now() - patience;
  for (Client* client : clients_) {
    int unread = 0;
    if (client->is_our_turn_ || client->is_cut_off_ || client->waited_since_ > since ||
        (with_body && client->body_bytes_ == 0) ||
        (ioctl(client->socket_, FIONREAD, &unread) == 0 && unread > 0))
      continue;
    longest = client;
    since = client->waited_since_;
  }
  if (longest == nullptr) return false;
  longest->is_cut_off_ = true;
  free_body_bytes_ += std::exchange(longest->body_bytes_, 0);
  shutdown(longest->socket_, SHUT_RDWR);
  return true;
}

Connections::Client::Client(Connections& all, int socket) : all_(all), socket_(socket) {
  const std::scoped_lock lock(all_.mutex_);
  all_.clients_.push_back(this);
}

Connections::Client::~Client() {
  const std::scoped_lock lock(all_.mutex_);
  all_.free_body_bytes_ += body_bytes_;
  all_.clients_.remove(this);
}

void Connections::Client::set_our_turn(bool is_ours) {
  const std::scoped_lock lock(all_.mutex_);
  is_our_turn_ = is_ours;
  waited_since_ = std::chrono::steady_clock::now();
}

bool Connections::Client::claim(std::size_t body_bytes) {
  constexpr std::chrono::milliseconds kPatience(1000);
  const std::scoped_lock lock(all_.mutex_);
  all_.free_body_bytes_ += std::exchange(body_bytes_, 0);
  while (all_.free_body_bytes_ < body_bytes) {
    if (!all_.cut_off_stalled(kPatience, /*with_body=*/true)) return false;
  }
  all_.free_body_bytes_ -= body_bytes_ = body_bytes;
  return true;
}

}  // namespace onmt
