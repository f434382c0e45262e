#include <csignal>

#include "tests/end_to_end/programs.h"

namespace onmt::testing {
namespace {

using Recovery = Programs;

const std::string kTrain = "onmt_train -config run.yaml ";

// Everything that has state or draws random numbers.
const std::string kEverything =
    " -data '{a: {path_src: batch.en, path_tgt: batch.de, weight: 2},"
    " b: {path_src: probe.en, path_tgt: probe.de}, valid: {path_src: probe.en, path_tgt: "
    "probe.de}}'"
    " -transforms sentencepiece switchout -src_subword_nbest -1 -src_subword_alpha 0.1"
    " -batch_size 256 -bucket_size 20 -accum_count 2 -model_dtype fp16 -normalization sents"
    " -param_init 2"
    " -average_decay 0.1 -dropout 0.1 0.3 -dropout_steps 0 7 -valid_steps 4 ";

TEST_F(Recovery, AStopAtEveryStepChangesNoBit) {
  constexpr int kSteps = 12;
  const Outcome whole =
      train(kEverything + fmt::format("-save_model whole/m -train_steps {}", kSteps));
  const auto expected = records("train", "whole/m");
  ASSERT_THAT(whole.log, HasSubstr("fp16 overflowed"));
  const Lines log = split_lines(whole.log);
  ASSERT_THAT(log,
              ::testing::Contains(HasSubstr("fp16 overflowed")).Times(::testing::Le(kSteps - 3)));
  ASSERT_GT(expected.back()["epoch"], 2);

  for (int step = 1; step <= kSteps; ++step) {
    train(kEverything + fmt::format("-resume -keep_checkpoint 1 -train_steps {}", step));
  }
  EXPECT_THAT(differences(tensors(at_step(kSteps)), tensors(at_step(kSteps, "whole/m"))),
              IsEmpty());
  const auto actual = records("train");
  ASSERT_THAT(actual, SizeIs(kSteps));
  for (int index = 0; index < kSteps; ++index) {
    for (const char* key : {"step", "xent", "epoch"})
      EXPECT_EQ(actual[index][key], expected[index][key]);
  }
}

TEST_F(Recovery, SignalsAndKillsChangeNoBit) {
  const std::string endless = kTrain + kEverything + "-resume -train_steps 0 -keep_checkpoint 1 ";
  std::int64_t step = 0;
  for (const int signal : {SIGTERM, SIGKILL, SIGINT}) {
    // The kill comes while a checkpoint is being written, or as near to that as can be.
    Process process =
        start("exec " + endless + (signal == SIGKILL ? "-save_checkpoint_steps 1" : ""));
    process.wait_for_log(signal == SIGKILL ? at_step(step + 2) : " tok/s");
    process.signal(signal);
    const Outcome outcome = process.finish();
    ASSERT_THAT(outcome, Ends(128 + signal));
    if (signal == SIGKILL) continue;
    step = records("train").back()["step"];
    ASSERT_THAT(outcome.log, HasSubstr("Saving checkpoint " + at_step(step)));
  }
  train(kEverything + fmt::format("-save_model whole/m -train_steps {}", step));
  EXPECT_THAT(differences(tensors(at_step(step)), tensors(at_step(step, "whole/m"))), IsEmpty());
  EXPECT_THAT(records("train"), SizeIs(step));
  EXPECT_THAT(files_in("run"), Each(StartsWith("m")));
}

TEST_F(Recovery, AFullDiskLeavesEarlierCheckpointsWhole) {
  train("-keep_checkpoint 1");
  const std::string before = bytes(at_step(6));
  EXPECT_THAT(run("ulimit -f 64; " + kTrain + "-resume -keep_checkpoint 1 -train_steps 8"),
              Ends(1, {at_step(8) + ": cannot write this file"}));
  EXPECT_THAT(files_in("run"), ElementsAre("m.metrics.jsonl", "m_step_6.safetensors"));
  EXPECT_TRUE(bytes(at_step(6)) == before);
}

TEST_F(Recovery, DamagedCheckpointsAreNamedAndPassedOver) {
  train("-save_checkpoint_steps 2");
  const Tensors expected = tensors(at_step(6));
  std::string altered = bytes(at_step(4));
  altered[altered.size() / 2] ^= 1;
  write(at_step(4), altered);
  write(at_step(6), bytes(at_step(6)).substr(0, altered.size() - 1));

  EXPECT_THAT(run("onmt_translate -src probe.en -model " + at_step(4)),
              Refuses({at_step(4), "changed since it was written"}));
  EXPECT_THAT(train("-resume"),
              Says({at_step(6) + ": ", at_step(4) + ": ", "Resuming from " + at_step(2)}));
  EXPECT_THAT(differences(tensors(at_step(6)), expected), IsEmpty());

  for (const int step : {2, 6}) write(at_step(step), "");
  EXPECT_THAT(run(kTrain + "-resume"), Refuses({"no earlier checkpoint"}));
}

TEST_F(Recovery, AnUnwritableFolderIsFoundAtTheStart) {
  const Outcome outcome = run(kTrain + "-save_model batch.en/m");
  EXPECT_THAT(outcome, Refuses({"batch.en: cannot make this folder"}));
  EXPECT_THAT(outcome.log, Not(HasSubstr("Memory plan")));
}

TEST_F(Recovery, RotationSparesTheBestWhichTranslationTakes) {
  // The rate turns ruinous at step 4.
  train(
      "-train_from adam.pt -reset_optim all -decay_method none -learning_rate 0.001 -train_steps 8 "
      "-start_decay_steps 4 -learning_rate_decay 1000 "
      "-valid_steps 1 -save_checkpoint_steps 1 -keep_checkpoint 2");
  auto validations = records("valid");
  validations.erase(validations.begin());
  const int best =
      std::ranges::min(validations, {}, [](auto& record) { return record["ppl"]; })["step"];
  ASSERT_LT(best, 4);
  EXPECT_THAT(files_in("run"),
              ElementsAre("m.metrics.jsonl", at_step(best, "m"), at_step(7, "m"), at_step(8, "m")));
  EXPECT_THAT(run("onmt_translate -config run.yaml -src probe.en -max_length 2"),
              Says({"Translating with " + at_step(best)}));
}

TEST_F(Recovery, NoRunOverwritesAnother) {
  train("-save_checkpoint_steps 2");
  const std::string first = bytes(at_step(6));
  EXPECT_THAT(run(kTrain), Refuses({at_step(6), "-resume"}));

  // Going back to step 2 starts another history, which a later resume must follow.
  EXPECT_THAT(train("-train_from run/m_step_2.pt -train_steps 3"),
              Says({"Resuming from", "run/m.earlier-1"}));
  EXPECT_THAT(files_in("run"),
              ElementsAre("m.earlier-1", "m.metrics.jsonl", at_step(2, "m"), at_step(3, "m")));
  EXPECT_TRUE(bytes(at_step(6, "run/m.earlier-1/m")) == first);

  train("-overwrite -train_steps 1");
  EXPECT_THAT(files_in("run/m.earlier-2"),
              ElementsAre("m.metrics.jsonl", at_step(2, "m"), at_step(3, "m")));
  EXPECT_THAT(records("train"), SizeIs(1));
}

TEST_F(Recovery, TwoLiveRunsCannotShareAPrefix) {
  Process first = start("exec " + kTrain + "-train_steps 0");
  first.wait_for_log(" tok/s");
  first.signal(SIGSTOP);
  EXPECT_THAT(run(kTrain + "-resume"), Refuses({"run/m.lock: in use by process"}));
}

TEST_F(Recovery, ChangedSettingsAreAppliedOrRefused) {
  train();
  EXPECT_THAT(run(kTrain + "-resume -heads 2 -seed 2 -optim sgd -src_vocab_size 50"),
              Refuses({"heads is 2 here and 4 in", "seed was 1 and is now 2", "optim was",
                       "src_vocab_size was"}));
  EXPECT_THAT(train("-resume -train_steps 7 -learning_rate 0 -batch_size 200"),
              Says({"learning_rate was 1 and is now 0", "batch_size was 96 and is now 200"}));
  EXPECT_THAT(differences(tensors(at_step(6)), tensors(at_step(7))), Each(StartsWith("adam_")));
}

TEST_F(Recovery, AChangedCorpusIsNoticed) {
  train();
  std::string text = bytes("batch.de");
  text[text.size() - 2] = 'e';
  write("batch.de", text);
  EXPECT_THAT(run(kTrain + "-resume -train_steps 7"),
              Refuses({"corpus 'batch' has changed", "-train_from " + at_step(6)}));
  EXPECT_THAT(train("-train_steps 7 -train_from " + at_step(6)), Says({"read from its start"}));
}

TEST_F(Recovery, DivergenceStopsTheRunAndSparesTheLastGoodCheckpoint) {
  const std::string flags =
      "-resume -save_checkpoint_steps 1 -keep_checkpoint 1 -valid_steps 0 "
      "-data '{batch: {path_src: batch.en, path_tgt: batch.de}}' ";
  train(flags);
  // One step at this rate leaves weights that are finite, and too large to compute with.
  EXPECT_THAT(run(kTrain + flags + "-train_steps 100 -learning_rate 1e19"),
              Ends(1, {"Step 8: the loss or its gradient is not finite", "10 updates in a row",
                       "The last good checkpoint is " + at_step(6)}));
  EXPECT_THAT(differences(tensors(at_step(7)), tensors(at_step(16))), IsEmpty());

  train(flags + "-resume false -train_steps 8 -train_from " + at_step(6));
  EXPECT_LT(records("train").back()["xent"], 10);
}

TEST_F(Recovery, ALossThatJumpsIsPointedOut) {
  EXPECT_THAT(train("-decay_method none -learning_rate 10"), Says({"xent has risen"}));
}

TEST_F(Recovery, ACheckpointOfFormatVersion1TranslatesAndResumes) {
  const std::string fixtures = source_path("tests/fixtures/checkpoints/version1");
  write(at_step(1500), file_bytes(fixtures + ".safetensors"));
  write("version1.yaml", file_bytes(fixtures + ".yaml"));
  succeed("onmt_translate -config version1.yaml");
  EXPECT_EQ(lines("pred.txt"), file_lines(fixtures + ".de"));

  const Outcome resumed = succeed("onmt_train -config version1.yaml -resume -train_steps 1505");
  EXPECT_THAT(resumed.log, AllOf(HasSubstr("Resuming from"), Not(HasSubstr("afresh"))));
  EXPECT_THAT(scores(at_step(1505)),
              AreNear(numbers(file_lines(fixtures + ".resumed.scores")), 0.01));
}

// Each was saved at step 4, having validated twice. The scores are those that its own release gave
// then, and at step 8.
TEST_F(Recovery, ARunOfEachLaterReleaseGoesOnAsItWouldHaveThere) {
  for (const std::string release : {"version1-dabb8b1", "version2"}) {
    SCOPED_TRACE(release);
    const std::string fixtures = source_path("tests/fixtures/checkpoints/");
    const auto stored = [&](const char* name) {
      return numbers(file_lines(fixtures + release + name));
    };
    succeed("rm -rf run");
    write("later.yaml", file_bytes(fixtures + "later.yaml"));
    write(at_step(4), file_bytes(fixtures + release + ".safetensors"));
    EXPECT_THAT(scores(at_step(4)), AreNear(stored(".scores"), 1e-3));
    const Outcome resumed = succeed("onmt_train -config later.yaml -resume -train_steps 8");
    EXPECT_THAT(resumed.log, AllOf(HasSubstr("Resuming from"), Not(HasSubstr("afresh")),
                                   Not(HasSubstr("no longer count"))));
    EXPECT_THAT(scores(at_step(8)), AreNear(stored(".resumed.scores"), 0.01));
  }
}

}  // namespace
}  // namespace onmt::testing
