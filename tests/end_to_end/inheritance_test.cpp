// Fine-tuning takes what the checkpoint holds, and says when it has done no good.
#include "tests/end_to_end/programs.h"

namespace onmt::testing {
namespace {

constexpr const char* kBareTuning = R"(data:
  batch: {path_src: batch.en, path_tgt: batch.de}
  valid: {path_src: probe.en, path_tgt: probe.de}
train_from: parent.safetensors
reset_optim: all
batch_size: 8
seed: 1
train_steps: 4
report_every: 1
save_model: tuned/m
)";

const std::string kTagged =
    " -transforms sentencepiece prefix -data '{"
    "de: {path_src: batch.en, path_tgt: batch.de, src_prefix: <2de>},"
    " fr: {path_src: batch.en, path_tgt: batch.en, src_prefix: <2fr>}}' ";

class Inheritance : public Programs {
 protected:
  Inheritance() { write("tune.yaml", kBareTuning); }

  void adopt(const std::string& checkpoint) const {
    write("parent.safetensors", bytes(checkpoint));
  }
  void train_parent(const std::string& flags = "") const {
    train(flags);
    adopt(at_step(6));
  }
  Outcome tune(const std::string& flags = "") const {
    return run("onmt_train -config tune.yaml " + flags);
  }
  std::string setting(const std::string& key) const {
    return records("plan", "tuned/m").back()["settings"][key];
  }

  // The log shows the line's tokens.
  Outcome translate(const std::string& model, const std::string& line,
                    const std::string& flags = "") const {
    write("line", line + "\n");
    return run("onmt_translate -src line -output - -max_length 2 -verbose -model " + model + flags);
  }
};

TEST_F(Inheritance, RawTextIsCutAsTheCheckpointCutsItAndTheRunResumes) {
  train_parent("-transforms sentencepiece filtertoolong -src_seq_length 300");
  ASSERT_THAT(tune("-save_model named/m -transforms sentencepiece"), Says({}));
  ASSERT_THAT(tune("-train_steps 2"), Says({"transforms [sentencepiece, filtertoolong]"}));
  EXPECT_EQ(setting("src_seq_length"), "300");
  ASSERT_THAT(tune("-resume"), Says({"Resuming"}));
  EXPECT_THAT(differences(tensors(at_step(4, "tuned/m")), tensors(at_step(4, "named/m"))),
              ElementsAre("text/transforms"));
}

TEST_F(Inheritance, TextThatIsCutAlreadyIsNotCutAgain) {
  train_parent();
  train("-n_sample 16 -save_data here");
  const std::string flags =
      "-data '{batch: {path_src: sample/batch.sample.src, path_tgt: sample/batch.sample.tgt}}' ";
  write("none.yaml", "extends: tune.yaml\ntransforms: []\n");
  succeed("onmt_train -config none.yaml -save_model named/m " + flags);
  ASSERT_THAT(tune(flags + "-train_steps 2"), Says({"cut into subwords already"}));
  ASSERT_THAT(tune(flags + "-resume"), Says({}));
  EXPECT_THAT(differences(tensors(at_step(4, "tuned/m")), tensors(at_step(4, "named/m"))),
              IsEmpty());
}

TEST_F(Inheritance, TextThatIsCutAlreadyGetsTheTagOnce) {
  train("-n_sample 16 -save_data here");
  train_parent("-transforms sentencepiece prefix -src_prefix '<2de>'");
  succeed("sed 's/^/<2de> /' sample/batch.sample.src >tagged.src");
  const std::string data = "-data '{{b: {{path_src: {}, path_tgt: sample/batch.sample.tgt}}}}' ";
  ASSERT_THAT(tune(fmt::format(fmt::runtime(data), "sample/batch.sample.src")),
              Says({"but its tags"}));
  ASSERT_THAT(tune(fmt::format(fmt::runtime(data), "tagged.src") + "-save_model named/m"),
              Says({}));
  EXPECT_EQ(records("train", "tuned/m").back()["xent"], records("train", "named/m").back()["xent"]);
}

TEST_F(Inheritance, TheOneTagOfAllCorporaIsKept) {
  train_parent(
      "-transforms sentencepiece prefix "
      "-data '{de: {path_src: batch.en, path_tgt: batch.de, src_prefix: <2de>}}'");
  ASSERT_THAT(tune("-train_steps 2"), Says({}));
  ASSERT_THAT(tune("-resume"), Says({}));
  EXPECT_THAT(setting("data"), HasSubstr("<2de>"));
  EXPECT_THAT(translate(at_step(4, "tuned/m"), "A dog."), Says({"['<2de>', "}));
}

TEST_F(Inheritance, ATagThatTheModelLacksIsRefusedWithThoseThatItHas) {
  train_parent(kTagged);
  succeed("onmt_release_model -model parent.safetensors -output released.safetensors");
  for (const char* model : {"parent.safetensors", "released.safetensors"}) {
    EXPECT_THAT(translate(model, "A dog.", " -src_prefix '<2fr>'"), Says({"['<2fr>', "}));
    for (const char* order : {"", " -transforms prefix sentencepiece"}) {
      EXPECT_THAT(translate(model, "A dog.", std::string(" -src_prefix '<2es>'") + order),
                  Refuses({"'<2es>'", "<2de>, <2fr>"}));
    }
  }
  EXPECT_THAT(translate("parent.safetensors", "A dog.\n<2es> A dog."),
              Says({"line:2: the model has no tag '<2es>'; it has <2de>, <2fr>"}));
  EXPECT_THAT(tune("-data '{es: {path_src: batch.en, path_tgt: batch.de, src_prefix: <2es>}}'"),
              Refuses({"'<2es>'", "<2de>, <2fr>", "update_vocab"}));
  EXPECT_THAT(translate("parent.safetensors", "A dog."), Says({"no src tag is given", "<2fr>"}));
  EXPECT_THAT(tune(), Says({"corpus 'batch' has no src_prefix", "<2de>, <2fr>"}));
}

TEST_F(Inheritance, AnAddedWordStaysWhole) {
  train_parent();
  write("new.vocab", "Zyxcorp\nthe\n");
  const std::string flags = "-update_vocab -src_vocab new.vocab -tgt_vocab new.vocab ";
  const std::string named = " -src_subword_model spm.model -tgt_subword_model spm.model ";
  ASSERT_THAT(tune(flags + "-train_steps 2"), Says({}));
  ASSERT_THAT(tune(flags + named + "-resume"), Says({}));
  EXPECT_THAT(translate(at_step(4, "tuned/m"), "the"), Says({"['▁the']"}));
  for (const std::string& more : {std::string(), named}) {
    EXPECT_THAT(translate(at_step(4, "tuned/m"), "Zyxcorp.", more),
                Says({"['▁', 'Zyxcorp', '.']"}));
  }
}

TEST_F(Inheritance, AnAddedWordStaysWholeUnderMerges) {
  write("merges", "#version: 0.2\nd o\n");
  train_parent(
      "-transforms bpe -src_subword_model merges -tgt_subword_model merges "
      "-src_vocab bpe.en -tgt_vocab bpe.de");
  write("new.vocab", "Zyxcorp\n");
  ASSERT_THAT(tune("-update_vocab -src_vocab new.vocab -tgt_vocab new.vocab"), Says({}));
  EXPECT_THAT(translate(at_step(4, "tuned/m"), "Zyxcorp dog", " -verbatim"),
              Says({"['Zyxcorp', 'do@@', 'g']"}));
}

TEST_F(Inheritance, ANewLanguageNeedsUpdateVocabAndThenTrains) {
  train_parent();
  write("batch.de", "");
  succeed(
      "for line in {1..16}; do echo 'кот спит, пёс ждёт'; done | sed 's/ /в/g' | tr -d , "
      ">batch.de");
  succeed("sed -i 's/.*/&e&e&/' batch.de");
  const Outcome outcome = tune();
  EXPECT_THAT(outcome.log, AllOf(HasSubstr("update_vocab"), Not(HasSubstr("build it again"))));

  EXPECT_THAT(tune("-overwrite -update_vocab -src_vocab new.en -tgt_vocab new.ru"),
              Says({"0.00% of the target"}));
  EXPECT_THAT(lines("new.ru"), ::testing::Contains(StartsWith("ж\t")));
  succeed("onmt_build_vocab -config tune.yaml -src_vocab built.en -tgt_vocab built.ru");
  EXPECT_EQ(bytes("built.ru"), bytes("new.ru"));
}

TEST_F(Inheritance, TheDefaultOptimiserIsGentle) {
  succeed("onmt_release_model -model adam.pt -output parent.safetensors" + kSubwords);
  const auto chosen = [&](const std::string& flags) {
    succeed("onmt_train -config tune.yaml -overwrite " + flags);
    return std::pair(setting("optim"), std::stod(setting("learning_rate")));
  };
  EXPECT_THAT(chosen(""), ::testing::Pair(HasSubstr("adam"), 0.00005));
  EXPECT_THAT(chosen("-learning_rate 0.001"), ::testing::Pair(HasSubstr("adam"), 0.001));
  EXPECT_THAT(chosen("-decay_method noam"), ::testing::Pair(HasSubstr("adam"), 1));
  EXPECT_THAT(chosen("-learning_rate 0.5"), ::testing::Pair(HasSubstr("sgd"), 0.5));
}

TEST_F(Inheritance, ARunThatNeverBeatsItsParentSaysSoEvenAfterAResume) {
  succeed("onmt_release_model -model adam.pt -output parent.safetensors" + kSubwords);
  const std::string warning = "No checkpoint beats the starting model";
  EXPECT_THAT(tune("-optim sgd -train_steps 2"), Says({warning}));
  EXPECT_THAT(tune("-optim sgd -resume"), Says({warning}));
  EXPECT_THAT(run("onmt_translate -config tune.yaml -src probe.en -max_length 2"), Says({warning}));

  const Outcome better = tune(
      "-overwrite -learning_rate 0.001 -data '{a: {path_src: probe.en, path_tgt: probe.de}, "
      "valid: {path_src: probe.en, path_tgt: probe.de}}'");
  EXPECT_THAT(better, Says({"Best checkpoint"}));
  EXPECT_THAT(better.log, Not(HasSubstr(warning)));
}

TEST_F(Inheritance, AModelThatIsWorseThanGuessingIsPointedOut) {
  const std::string flags =
      "-train_from adam.pt -reset_optim all -decay_method none -learning_rate 0.001 "
      "-save_checkpoint_steps 3 -keep_checkpoint 1 -train_steps 20 "
      "-data '{batch: {path_src: batch.en, path_tgt: batch.de}}' ";
  EXPECT_THAT(train(flags + "-save_model calm/m").log, Not(HasSubstr("guessing")));
  // The rate turns ruinous at step 5.
  EXPECT_THAT(train(flags + "-start_decay_steps 5 -learning_rate_decay 5000"),
              Says({"worse than guessing", "this step's rate 5.",
                    "The last good checkpoint is " + at_step(3)}));
  EXPECT_TRUE(exists(at_step(3)));
}

}  // namespace
}  // namespace onmt::testing
