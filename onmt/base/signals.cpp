#include "onmt/base/signals.h"

#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <utility>

namespace onmt {
namespace {

// The handler may neither lock nor allocate, so all that it reads is atomic and fixed in size.
std::atomic<int> graceful_scopes = 0;
std::atomic<int> requested_stop = 0;
std::array<std::atomic<const char*>, 64> unfinished_files{};

void handle(int signal) {
  const bool may_wait = signal != SIGPIPE && graceful_scopes > 0;
  if (may_wait && requested_stop.exchange(signal) == 0) return;
  for (auto& slot : unfinished_files) {
    if (const char* path = slot.load()) unlink(path);
  }
  _exit(128 + signal);
}

void replace_first(const char* before, const char* after) {
  for (auto& slot : unfinished_files) {
    const char* expected = before;
    if (slot.compare_exchange_strong(expected, after)) return;
  }
}

std::string signal_name(int signal) {
  if (signal == SIGINT) return "SIGINT";
  if (signal == SIGTERM) return "SIGTERM";
  return "signal " + std::to_string(signal);
}

}  // namespace

Interrupted::Interrupted(int signal)
    : std::runtime_error("stopped by " + signal_name(signal)), signal_(signal) {}

void install_signal_handlers() {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGPIPE}) {
    struct sigaction action{};
    sigaction(signal, nullptr, &action);
    if (signal == SIGHUP && action.sa_handler == SIG_IGN) continue;
    action.sa_handler = handle;
    action.sa_flags = SA_RESTART;
    sigaction(signal, &action, nullptr);
  }
  std::signal(SIGXFSZ, SIG_IGN);
}

GracefulScope::GracefulScope() { ++graceful_scopes; }

GracefulScope::~GracefulScope() {
  if (--graceful_scopes == 0) requested_stop = 0;
}

int GracefulScope::stop_signal() const { return requested_stop; }

RemoveOnSignal::RemoveOnSignal(std::string path) : path_(std::move(path)) {
  replace_first(nullptr, path_.c_str());
}

RemoveOnSignal::~RemoveOnSignal() { replace_first(path_.c_str(), nullptr); }

}  // namespace onmt
