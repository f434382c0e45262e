#include "onmt/base/signals.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <csignal>

namespace onmt {
namespace {

using ::testing::ExitedWithCode;

TEST(SignalsDeathTest, TheFirstSignalOnlyAsksForAStop) {
  const auto work = [] {
    install_signal_handlers();
    const GracefulScope scope;
    const int before = scope.stop_signal();
    raise(SIGTERM);
    _exit(scope.stop_signal() - before);
  };
  EXPECT_EXIT(work(), ExitedWithCode(SIGTERM), "");
}

TEST(SignalsDeathTest, TheSecondExitsAtOnce) {
  const auto work = [] {
    install_signal_handlers();
    const GracefulScope scope;
    raise(SIGTERM);
    raise(SIGINT);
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
