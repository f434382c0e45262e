#include "onmt/base/signals.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <csignal>
#include <thread>

namespace onmt {
namespace {

using ::testing::ExitedWithCode;

void wait_past_the_grace() { std::this_thread::sleep_for(std::chrono::milliseconds(1050)); }

TEST(SignalsDeathTest, TheFirstSignalOnlyAsksForAStop) {
  for (const int signal : kStopSignals) {
    const auto work = [&] {
      std::signal(signal, SIG_DFL);
      install_signal_handlers();
      const GracefulScope scope;
      const int before = scope.stop_signal();
      raise(signal);
      _exit(scope.stop_signal() - before);
    };
    EXPECT_EXIT(work(), ExitedWithCode(signal), "");
  }
}

TEST(SignalsDeathTest, ABurstIsOneRequest) {
  const auto work = [] {
    install_signal_handlers();
    const GracefulScope scope;
    for (const int signal : {SIGTERM, SIGTERM, SIGINT, SIGHUP, SIGPIPE}) raise(signal);
    _exit(scope.stop_signal());
  };
  EXPECT_EXIT(work(), ExitedWithCode(SIGTERM), "");
}

TEST(SignalsDeathTest, OnlyALaterDemandExitsAtOnce) {
  const auto work = [] {
    install_signal_handlers();
    const GracefulScope scope;
    raise(SIGTERM);
    wait_past_the_grace();
    for (const int signal : {SIGHUP, SIGPIPE, SIGXCPU, SIGALRM, SIGINT}) raise(signal);
  };
  EXPECT_EXIT(work(), ExitedWithCode(128 + SIGINT), "");
}

TEST(SignalsDeathTest, NohupIsRespected) {
  const auto work = [] {
    std::signal(SIGHUP, SIG_IGN);
    install_signal_handlers();
    raise(SIGHUP);
    _exit(0);
  };
  EXPECT_EXIT(work(), ExitedWithCode(0), "");
}

}  // namespace
}  // namespace onmt
