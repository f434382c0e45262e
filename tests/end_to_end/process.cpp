#include "tests/end_to_end/process.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <stdexcept>
#include <utility>

namespace onmt::testing {
namespace {

using Clock = std::chrono::steady_clock;

// Only a hang takes this long, even under a sanitizer on a busy machine.
constexpr std::chrono::minutes kTimeLimit{5};

struct Pipe {
  Pipe() {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) throw std::runtime_error("cannot make a pipe");
    out = Descriptor(ends[0]);
    in = Descriptor(ends[1]);
  }

  Descriptor out;
  Descriptor in;
};

void read_some(Descriptor& stream, std::string& text) {
  std::array<char, 1 << 16> buffer{};
  const ssize_t count = read(stream.get(), buffer.data(), buffer.size());
  if (count > 0) {
    text.append(buffer.data(), count);
  } else {
    stream = Descriptor();
  }
}

}  // namespace

std::ostream& operator<<(std::ostream& stream, const Outcome& outcome) {
  return stream << "status " << outcome.status << ", and this log:\n" << outcome.log;
}

Process::Process(const std::string& folder, const std::string& command)
    : deadline_(Clock::now() + kTimeLimit) {
  const std::string script = fmt::format(
      "export PATH=\"$1:$PATH\" OMP_NUM_THREADS=1 CUDA_VISIBLE_DEVICES=; cd \"$2\" || exit; {}",
      command);
  Pipe input;
  Pipe output;
  Pipe log;
  id_ = fork();
  if (id_ < 0) throw std::runtime_error("cannot start " + command);
  if (id_ == 0) {
    setpgid(0, 0);
    dup2(input.out.get(), STDIN_FILENO);
    dup2(output.in.get(), STDOUT_FILENO);
    dup2(log.in.get(), STDERR_FILENO);
    execlp("bash", "bash", "-c", script.c_str(), "bash", ONMT_PROGRAM_DIR, folder.c_str(), nullptr);
    _exit(127);
  }
  setpgid(id_, id_);  // Either side may get here first.
  input_ = std::move(input.in);
  output_ = std::move(output.out);
  log_ = std::move(log.out);
}

Process::~Process() {
  if (id_ == 0) return;
  signal(SIGKILL);
  waitpid(id_, nullptr, 0);
}

void Process::write(const std::string& text) {
  if (::write(input_.get(), text.data(), text.size()) != std::ssize(text)) {
    throw std::runtime_error("the process takes no input");
  }
}

void Process::signal(int number) const {
  if (id_ > 0) kill(-id_, number);
}

bool Process::read_until(const std::function<bool()>& is_enough) {
  while (!is_enough()) {
    if (!output_ && !log_) return false;
    if (Clock::now() > deadline_) throw std::runtime_error("it hangs, after:\n" + outcome_.log);
    std::array<pollfd, 2> streams{{{output_.get(), POLLIN}, {log_.get(), POLLIN}}};
    poll(streams.data(), streams.size(), /*timeout=*/1000);
    if (streams[0].revents != 0) read_some(output_, outcome_.output);
    if (streams[1].revents != 0) read_some(log_, outcome_.log);
  }
  return true;
}

std::string Process::read_line() {
  std::string& text = outcome_.output;
  if (!read_until([&] { return text.find('\n') != std::string::npos; })) {
    throw std::runtime_error("it ended without a line, after:\n" + outcome_.log);
  }
  std::string line = text.substr(0, text.find('\n'));
  text.erase(0, line.size() + 1);
  return line;
}

void Process::wait_for_log(const std::string& text) {
  if (!read_until([&] { return outcome_.log.find(text) != std::string::npos; })) {
    throw std::runtime_error(fmt::format("it never said '{}', only:\n{}", text, outcome_.log));
  }
}

Outcome Process::finish() {
  input_ = Descriptor();
  read_until([] { return false; });
  int status = 0;
  rusage usage{};
  wait4(std::exchange(id_, 0), &status, 0, &usage);
  outcome_.status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
  outcome_.peak_resident_bytes = usage.ru_maxrss * 1024;
  return outcome_;
}

}  // namespace onmt::testing
