#include "tests/end_to_end/programs.h"

namespace onmt::testing {
namespace {

using ::testing::AnyOf;
using ::testing::Contains;
using FineTuning = Programs;

const std::string kParent = "-train_from adam.pt ";

TEST_F(FineTuning, ResetOptimDecidesWhatIsTakenOver) {
  struct Case {
    std::string reset;
    int last_step;
    double rate;
    bool keeps_moments;
  };
  // The parent stopped at step 300, with a rate of 0.6 and 60 steps of warm-up.
  const double parents_rate = 0.6 / std::sqrt(16.0 * 302);
  std::map<bool, std::string> moments;
  for (const Case& test :
       {Case{"none", 301, parents_rate, true}, Case{"states", 301, parents_rate, false},
        Case{"keep_states", 301, 302 / std::sqrt(16.0) * std::pow(500, -1.5), true},
        Case{"all", 1, 2 / std::sqrt(16.0) * std::pow(500, -1.5), false}}) {
    SCOPED_TRACE(test.reset);
    train(kParent +
          fmt::format("-reset_optim {0} -save_model {0} -train_steps {1} -max_grad_norm 0",
                      test.reset, test.last_step));
    const auto steps = records("train", test.reset);
    ASSERT_THAT(steps, SizeIs(1));
    EXPECT_NEAR(steps[0]["lr"], test.rate, 1e-12);
    EXPECT_EQ(records("valid", test.reset).at(0)["step"], test.last_step - 1);

    // Without dropout, the same batch gives the same gradient in every case.
    const std::string mean =
        tensors(at_step(test.last_step, test.reset)).at("adam_mean/generator.bias");
    EXPECT_TRUE(moments.emplace(test.keeps_moments, mean).first->second == mean);
  }
  EXPECT_FALSE(moments[true] == moments[false]);
}

TEST_F(FineTuning, TheLogSaysWhereSettingsCameFrom) {
  const Outcome outcome =
      train(kParent + "-train_steps 301 -warmup_steps 70 -dropout 0 -learning_rate 0.60 -heads 2");
  EXPECT_THAT(outcome, Says({"warmup_steps is 70, as set here; the checkpoint has 60",
                             "adam.pt: settings taken from it: ", "max_grad_norm 0.5",
                             "heads is 2 here and 4 in adam.pt; the checkpoint's applies"}));
  EXPECT_THAT(outcome.log, Not(AnyOf(HasSubstr("dropout is"), HasSubstr("learning_rate is"),
                                     HasSubstr("layers -1"))));
  EXPECT_THAT(run("onmt_train -config run.yaml -save_model other " + kParent),
              Refuses({"it is at step 300"}));
}

TEST_F(FineTuning, OverrideOptsChangesTheArchitectureAndTheRunResumes) {
  const std::string flags = kParent + "-reset_optim all -override_opts -dec_layers 2 -resume ";
  EXPECT_THAT(train(flags), Says({"dec_layers is 2 here and 1 in adam.pt; override_opts applies",
                                  "decoder.layers.1.feed_forward.inner.weight is not in adam.pt"}));
  EXPECT_THAT(train(flags + "-train_steps 7"), Says({"Resuming from " + at_step(6)}));
}

TEST_F(FineTuning, UpdateVocabKeepsEveryOldRow) {
  const std::string still = kParent + "-reset_optim all -learning_rate 0 -train_steps 1 ";
  train(still + "-save_model old");
  write("new.vocab", "Zebra\nYak\n");
  EXPECT_THAT(train(still + "-update_vocab -src_vocab new.vocab -tgt_vocab new.vocab"),
              Says({"vocabulary grows from"}));
  const Tensors before = tensors(at_step(1, "old"));
  const Tensors after = tensors(at_step(1));
  EXPECT_THAT(after.at("text/tgt_vocab"), HasSubstr("Zebra"));
  for (const auto& [name, bytes] : before) {
    if (!name.starts_with("model/")) continue;
    EXPECT_TRUE(after.at(name).starts_with(bytes)) << name;
  }
  EXPECT_GT(after.at("model/generator.bias").size(), before.at("model/generator.bias").size());
}

TEST_F(FineTuning, AFrozenEncoderStaysAsItIs) {
  train(kParent + "-reset_optim all -freeze_encoder -save_checkpoint_steps 1");
  EXPECT_THAT(differences(tensors(at_step(1)), tensors(at_step(6))),
              AllOf(Contains(StartsWith("model/decoder.layers")),
                    Contains("model/encoder.embedding.weight"),
                    Not(Contains(HasSubstr("encoder.layers")))));
}

}  // namespace
}  // namespace onmt::testing
