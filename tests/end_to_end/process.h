#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <functional>
#include <ostream>
#include <string>

#include "onmt/base/descriptor.h"

namespace onmt::testing {

struct Outcome {
  int status = 0;  // As the shell gives it: 128 + N after signal N.
  std::string output;
  std::string log;
  std::int64_t peak_resident_bytes = 0;
};

std::ostream& operator<<(std::ostream& stream, const Outcome& outcome);

// A Bash command line that finds our programs on its PATH, with one thread and no GPU. Whatever
// waits for it throws once its time is up.
class Process {
 public:
  Process(const std::string& folder, const std::string& command);
  ~Process();
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;

  void write(const std::string& text);
  std::string read_line();
  void wait_for_log(const std::string& text);
  void close_output() { output_ = Descriptor(); }
  void signal(int number) const;
  pid_t id() const { return id_; }

  // Closes its input and waits for its end.
  Outcome finish();

 private:
  // False if the process closes its streams first.
  bool read_until(const std::function<bool()>& is_enough);

  std::chrono::steady_clock::time_point deadline_;
  pid_t id_ = 0;
  Descriptor input_;
  Descriptor output_;
  Descriptor log_;
  Outcome outcome_;
};

}  // namespace onmt::testing
