#include "tests/end_to_end/programs.h"

namespace onmt::testing {
namespace {

class Memory : public Programs {
 protected:
  std::vector<std::int64_t> peaks(const std::string& event, const std::string& prefix) const {
    std::vector<std::int64_t> bytes;
    for (const auto& record : records(event, prefix)) bytes.push_back(record["peak_bytes"]);
    return bytes;
  }
};

TEST_F(Memory, AResumedRunPeaksWhereAFreshOneDoesAndUnderTheSameCap) {
  const std::string settings = "-valid_metrics BLEU -valid_steps 2 -average_decay 0.1 ";
  train(settings + "-save_model run/free");
  const std::int64_t limit = peaks("plan", "run/free").front() * 4 / 5;
  const std::string capped = settings + fmt::format("-memory_limit {} ", limit);

  EXPECT_THAT(train(capped + "-save_model run/whole").log, Not(HasSubstr("out of memory")));
  train(capped + "-train_steps 2");
  train(capped + "-resume");
  EXPECT_EQ(peaks("train", "run/m"), peaks("train", "run/whole"));
  for (const char* event : {"plan", "train", "valid"}) {
    EXPECT_THAT(peaks(event, "run/m"), AllOf(Not(IsEmpty()), Each(::testing::Le(limit)))) << event;
  }
}

TEST_F(Memory, ARunThatCannotFitSaysWhatToChangeBeforeItsFirstStep) {
  const Outcome outcome = run("onmt_train -config run.yaml -memory_limit 100kB");
  EXPECT_THAT(outcome, Refuses({"Raise memory_limit"}));
  EXPECT_THAT(outcome.log, Not(HasSubstr("Step ")));
}

}  // namespace
}  // namespace onmt::testing
