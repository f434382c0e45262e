#include "onmt/base/phase.h"

#include <gmock/gmock.h>

#include <thread>

namespace onmt {
namespace {

using namespace std::chrono_literals;

TEST(Phase, OnlySlowWorkIsNamed) {
  ::testing::internal::CaptureStderr();
  {
    const Phase quick("Hurrying", 1h);
    const Phase slow("Dawdling", 0ms);
    std::this_thread::sleep_for(300ms);
  }
  EXPECT_THAT(::testing::internal::GetCapturedStderr(),
              ::testing::AllOf(::testing::HasSubstr("Dawdling..."),
                               ::testing::Not(::testing::HasSubstr("Hurrying"))));
}

}  // namespace
}  // namespace onmt
