#include <numeric>

#include "tests/end_to_end/programs.h"

namespace onmt::testing {
namespace {

constexpr std::array kArchitectures = {
    "plain",      "alibi",      "biases_tied_gelu", "concat_sinusoids",
    "grouped_kv", "multiquery", "rms_gated_silu",   "rotary",
    "shaw",       "t5_buckets"};
constexpr double kScoreTolerance = 0.005;
constexpr double kTrajectoryTolerance = 0.02;

class OpenNmt : public Programs {
 protected:
  void expect_its_scores(const std::string& name) const {
    EXPECT_THAT(scores(name + ".pt", kSubwords),
                AreNear(numbers(lines(name + ".scores")), kScoreTolerance))
        << name;
  }
};

TEST_F(OpenNmt, EveryArchitectureGivesItsScores) {
  for (const char* name : kArchitectures) expect_its_scores(name);
}

TEST_F(OpenNmt, EveryKindOfFileGivesItsScores) {
  for (const char* name : {"fp16", "version2"}) expect_its_scores(name);
}

TEST_F(OpenNmt, TranslationsAreTheSame) {
  for (const int beam : {1, 5}) {
    succeed(
        fmt::format("onmt_translate -model plain.pt -src probe.en -beam_size {} -max_length 30 "
                    "-max_length_ratio 0 -verbatim {}",
                    beam, kSubwords));
    EXPECT_EQ(lines("pred.txt"), lines(fmt::format("plain.beam{}.de", beam)));
  }
}

TEST_F(OpenNmt, TrainingGoesOnWithItsAdamState) {
  succeed("onmt_train -config resume.yaml");
  EXPECT_THAT(scores("resumed_step_305.pt"),
              AreNear(numbers(lines("resumed.scores")), kScoreTolerance));
}

TEST_F(OpenNmt, WhatIsNoModelOfOursIsRefusedWithTheReason) {
  write("lora.pt", file_bytes(source_path("tests/fixtures/torch/lora.pt")));
  write("cut.pt", bytes("plain.pt").substr(0, 20'000));
  const std::string command = "onmt_translate -src probe.en -model ";
  EXPECT_THAT(run(command + "lora.pt"), Refuses({"lora.pt: ", "LoRA"}));
  EXPECT_THAT(run(command + "cut.pt"), Refuses({"cut.pt: "}));
}

// The same against larger models, on text that people wrote.
class OpenNmtReference : public OpenNmt {
 protected:
  void SetUp() override {
    const auto root = reference_data("");
    if (!root) GTEST_SKIP() << "ONMT_TEST_DATA is not set";
    std::filesystem::remove(folder_ / "data");
    std::filesystem::create_directory_symlink(*root, folder_ / "data");
  }

  void take(const std::string& folder) const {
    succeed("cp -f data/opennmt-py/" + folder + "/* .");
  }
};

TEST_F(OpenNmtReference, EveryArchitectureGivesItsScores) {
  take("variants");
  for (const char* name : kArchitectures) expect_its_scores(name);
}

TEST_F(OpenNmtReference, TwentyUpdatesEndInTheSamePlace) {
  take("variants");
  const Outcome outcome = succeed("onmt_train -config data/opennmt-py/trajectory/train.yaml");
  EXPECT_THAT(outcome.log, HasSubstr(lines("data/opennmt-py/trajectory/steps.log").back()));
  EXPECT_THAT(
      scores("trajectory_step_20.pt"),
      AreNear(numbers(lines("data/opennmt-py/trajectory/after.scores")), kTrajectoryTolerance));
}

TEST_F(OpenNmtReference, Multi30kGivesItsScoresAndTranslations) {
  take("multi30k");
  const std::string command =
      "onmt_translate -model model.pt -src data/multi30k/test2016.en" + kSubwords;
  succeed(command + " -tgt data/multi30k/test2016.de -score_only");
  EXPECT_THAT(numbers(lines("pred.txt")),
              AreNear(numbers(lines("test2016.scores")), kScoreTolerance));
  for (const auto& [beam, fewest] : {std::pair{1, 995}, {5, 990}}) {
    succeed(command + fmt::format(" -beam_size {} -max_length 100 -max_length_ratio 0", beam));
    const Lines ours = lines("pred.txt");
    const Lines theirs = lines(fmt::format("test2016.beam{}.de", beam));
    ASSERT_THAT(ours, SizeIs(theirs.size()));
    EXPECT_GE(std::inner_product(ours.begin(), ours.end(), theirs.begin(), 0, std::plus(),
                                 std::equal_to()),
              fewest);
  }
}

}  // namespace
}  // namespace onmt::testing
