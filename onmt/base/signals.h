#pragma once

#include <stdexcept>
#include <string>

namespace onmt {

// Work was stopped by a signal. Programs exit with status 128 + signal().
class Interrupted : public std::runtime_error {
 public:
  explicit Interrupted(int signal);
  int signal() const { return signal_; }

 private:
  int signal_;
};

// Call once, from main. SIGINT, SIGTERM, SIGHUP and SIGPIPE then remove unfinished files and exit
// with 128 + N, though nohup is respected. A file-size limit becomes an ordinary write error.
void install_signal_handlers();

// While one lives, the first SIGINT, SIGTERM or SIGHUP only asks for a stop, so that work can be
// saved. A second one exits at once.
class GracefulScope {
 public:
  GracefulScope();
  ~GracefulScope();
  GracefulScope(const GracefulScope&) = delete;
  GracefulScope& operator=(const GracefulScope&) = delete;

  // The signal that asked for a stop, or 0.
  int stop_signal() const;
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

}  // namespace onmt
