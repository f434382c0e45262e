#include "onmt/ranks/child.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <filesystem>
#include <system_error>
#include <thread>
#include <vector>

#include "onmt/base/signals.h"

namespace onmt {
namespace {

void append_pointers(std::span<const std::string> texts, std::vector<char*>& pointers) {
  for (const std::string& text : texts) pointers.push_back(const_cast<char*>(text.c_str()));
}

}  // namespace

Child::Child(std::span<const std::string> arguments, std::span<const std::string> variables) {
  std::string program = std::filesystem::read_symlink("/proc/self/exe");
  std::vector<char*> command{program.data()};
  append_pointers(arguments, command);
  command.push_back(nullptr);
  std::vector<char*> environment;
  append_pointers(variables, environment);
  for (char** variable = environ; *variable; ++variable) environment.push_back(*variable);
  environment.push_back(nullptr);

  const pid_t parent = getpid();
  id_ = fork();
  if (id_ < 0) throw std::system_error(errno, std::generic_category(), "cannot start a process");
  if (id_ > 0) return;

  sigset_t stops;
  sigemptyset(&stops);
  for (const int signal : kStopSignals) sigaddset(&stops, signal);
  sigprocmask(SIG_BLOCK, &stops, nullptr);
  end_with_parent();
  if (getppid() == parent) execve(program.c_str(), command.data(), environment.data());
  _exit(127);
}

Child::~Child() {
  using namespace std::chrono_literals;
  for (auto grace = 0ms; grace < 2s && !status(); grace += 10ms) std::this_thread::sleep_for(10ms);
  if (status()) return;
  kill(id_, SIGKILL);
  waitpid(id_, nullptr, 0);
}

std::optional<int> Child::status() {
  if (int state = 0; !status_ && waitpid(id_, &state, WNOHANG) == id_) {
    status_ = WIFEXITED(state) ? WEXITSTATUS(state) : 128 + WTERMSIG(state);
  }
  return status_;
}

void end_with_parent() { prctl(PR_SET_PDEATHSIG, SIGKILL); }

void outlive_parent() { prctl(PR_SET_PDEATHSIG, 0); }

}  // namespace onmt
