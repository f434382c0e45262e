#pragma once

#include <array>
#include <csignal>
#include <stdexcept>
#include <string>
#include <string_view>

namespace onmt {

// How terminals, pipelines, schedulers and limits ask a program to stop.
inline constexpr std::array kStopSignals{SIGINT,  SIGTERM, SIGQUIT, SIGHUP, SIGPIPE,
                                         SIGUSR1, SIGUSR2, SIGXCPU, SIGALRM};

// Work was stopped by a signal. Programs exit with status 128 + signal().
class Interrupted : public std::runtime_error {
 public:
  explicit Interrupted(int signal);
  int signal() const { return signal_; }

 private:
  int signal_;
};

// Call once, from main. A stop signal then removes unfinished files and exits with 128 + N, though
// nohup is respected. A file-size limit becomes an ordinary write error.
void install_signal_handlers();

// The signal that first asked for a stop, or 0.
int first_stop_signal();

// While one lives, stop signals only ask for a stop, so that work can be saved. One request often
// arrives as several signals, so the program exits at once only when somebody insists: on a SIGINT,
// SIGTERM or SIGQUIT that comes a second or more after the first of these.
class GracefulScope {
 public:
  GracefulScope();
  ~GracefulScope();
  GracefulScope(const GracefulScope&) = delete;
  GracefulScope& operator=(const GracefulScope&) = delete;

  int stop_signal() const { return first_stop_signal(); }
};

// While it lives, an exit by signal removes this file.
class RemoveOnSignal {
 public:
  explicit RemoveOnSignal(std::string path);
  ~RemoveOnSignal();
  RemoveOnSignal(const RemoveOnSignal&) = delete;
  RemoveOnSignal& operator=(const RemoveOnSignal&) = delete;

 private:
  std::string path_;
};

// Reading a mapped file that has been cut short raises SIGBUS. While this lives, a SIGBUS within
// `bytes` ends the program as an InputError with this message would.
struct ExplainBusError {
  ExplainBusError(std::string_view mapped, const std::string& message);
  ~ExplainBusError();
  ExplainBusError(const ExplainBusError&) = delete;
  ExplainBusError& operator=(const ExplainBusError&) = delete;

  const std::string_view bytes;
  const std::string line;
};

}  // namespace onmt
