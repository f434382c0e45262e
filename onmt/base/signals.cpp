#include "onmt/base/signals.h"

#include <unistd.h>

#include <atomic>
#include <chrono>
#include <functional>
#include <tuple>
#include <utility>

namespace onmt {
namespace {

using Instant = std::chrono::steady_clock::time_point;

// A handler may neither lock nor allocate, so all that it reads is atomic and fixed in size.
template <class Entry>
using Slots = std::array<std::atomic<const Entry*>, 256>;

std::atomic<int> graceful_scopes = 0;
std::atomic<int> requested_stop = 0;
std::atomic<Instant> first_demand;
Slots<char> unfinished_files{};
Slots<ExplainBusError> mapped_files{};

template <class Entry>
void replace_first(Slots<Entry>& slots, const std::type_identity_t<Entry>* before,
                   const std::type_identity_t<Entry>* after) {
  for (auto& slot : slots) {
    const Entry* expected = before;
    if (slot.compare_exchange_strong(expected, after)) return;
  }
}

[[noreturn]] void exit_cleanly(int status) {
  for (auto& slot : unfinished_files) {
    if (const char* path = slot.load()) unlink(path);
  }
  _exit(status);
}

// The other stop signals repeat by themselves, as SIGPIPE does with each line of the log.
bool is_demand(int signal) { return signal == SIGINT || signal == SIGTERM || signal == SIGQUIT; }

bool insists(int signal) {
  if (!is_demand(signal)) return false;
  const Instant now = std::chrono::steady_clock::now();
  Instant first;
  return !first_demand.compare_exchange_strong(first, now) &&
         now - first >= std::chrono::seconds(1);
}

void handle_stop(int signal) {
  // A stop that is under way outlasts its scope, so that the program ends in its own words.
  if ((graceful_scopes == 0 && requested_stop == 0) || insists(signal)) exit_cleanly(128 + signal);
  int none = 0;
  requested_stop.compare_exchange_strong(none, signal);
}

void handle_bus_error(int signal, siginfo_t* fault, void* /*context*/) {
  const auto* address = static_cast<const char*>(fault->si_addr);
  for (auto& slot : mapped_files) {
    const ExplainBusError* file = slot.load();
    if (file == nullptr || std::less()(address, file->bytes.begin()) ||
        !std::less()(address, file->bytes.end())) {
      continue;
    }
    std::ignore = write(STDERR_FILENO, file->line.data(), file->line.size());
    exit_cleanly(2);
  }
  std::signal(signal, SIG_DFL);
  raise(signal);
}

std::string signal_name(int signal) {
  if (signal == SIGINT) return "SIGINT";
  if (signal == SIGTERM) return "SIGTERM";
  if (signal == SIGHUP) return "SIGHUP";
  return "signal " + std::to_string(signal);
}

}  // namespace

Interrupted::Interrupted(int signal)
    : std::runtime_error("stopped by " + signal_name(signal)), signal_(signal) {}

void install_signal_handlers() {
  for (const int signal : kStopSignals) {
    struct sigaction action{};
    sigaction(signal, nullptr, &action);
    const bool may_be_ignored = signal != SIGINT && signal != SIGTERM && signal != SIGPIPE;
    if (may_be_ignored && action.sa_handler == SIG_IGN) continue;
    action.sa_handler = handle_stop;
    action.sa_flags = SA_RESTART;
    sigaction(signal, &action, nullptr);
  }
  std::signal(SIGXFSZ, SIG_IGN);

  struct sigaction action{};
  action.sa_sigaction = handle_bus_error;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGBUS, &action, nullptr);
}

GracefulScope::GracefulScope() { ++graceful_scopes; }

GracefulScope::~GracefulScope() { --graceful_scopes; }

int first_stop_signal() { return requested_stop; }

RemoveOnSignal::RemoveOnSignal(std::string path) : path_(std::move(path)) {
  replace_first(unfinished_files, nullptr, path_.c_str());
}

RemoveOnSignal::~RemoveOnSignal() { replace_first(unfinished_files, path_.c_str(), nullptr); }

ExplainBusError::ExplainBusError(std::string_view mapped, const std::string& message)
    : bytes(mapped), line("[ERROR] " + message + "\n") {
  replace_first(mapped_files, nullptr, this);
}

ExplainBusError::~ExplainBusError() { replace_first(mapped_files, this, nullptr); }

}  // namespace onmt
