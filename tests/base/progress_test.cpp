#include "onmt/base/progress.h"

#include <gmock/gmock.h>

#include "onmt/base/log.h"
#include "onmt/base/units.h"

namespace onmt {
namespace {

TEST(Progress, EarlierWorkDoesNotCountInTheRate) {
  Progress progress("Training", "steps", 1000, 400);
  progress.advance(100);
  EXPECT_EQ(progress.describe(20),
            "Training [==========          ] 500/1000 steps, 5.0/s, 1:40 left");
}

TEST(Progress, AnUnknownTotalShowsTheTimeSpent) {
  Progress progress("Reading", "lines");
  progress.advance(7'400'000);
  EXPECT_EQ(progress.describe(3700), "Reading 7400000 lines, 2000/s, 1:01:40");
}

TEST(Progress, ALogLineErasesTheBarAndDrawsItAgain) {
  ::testing::internal::CaptureStderr();
  log::set_status("bar");
  log::info("message");
  log::set_status("");
  const std::string written = ::testing::internal::GetCapturedStderr();
  EXPECT_THAT(written, ::testing::StartsWith("\rbar\x1b[K\r\x1b[K["));
  EXPECT_THAT(written, ::testing::EndsWith("INFO] message\n\rbar\x1b[K\r\x1b[K"));
}

TEST(Units, BytesHaveThreeDigits) {
  EXPECT_EQ(format_bytes(999), "999 B");
  EXPECT_EQ(format_bytes(9'999), "10.0 kB");
  EXPECT_EQ(format_bytes(999'999), "1.00 MB");
  EXPECT_EQ(format_bytes(23'440'000'000), "23.4 GB");
}

}  // namespace
}  // namespace onmt
