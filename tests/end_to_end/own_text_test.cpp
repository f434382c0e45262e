// The user's text, files and configs, through the programs. All sample text is generated.
#include "tests/end_to_end/programs.h"

namespace onmt::testing {
namespace {

class OwnText : public Programs {
 protected:
  // Learns src.txt and tgt.txt by heart.
  Outcome memorise(const std::string& flags) {
    write("memorise.yaml", R"(
extends: tiny
data:
  pairs: {path_src: src.txt, path_tgt: tgt.txt}
  valid: {path_src: src.txt, path_tgt: tgt.txt}
transforms: [sentencepiece]
src_subword_model: own.model
learn_subwords_size: 200
src_vocab: own.vocab
share_vocab: true
save_model: run/m
layers: 1
hidden_size: 32
transformer_ff: 64
dropout: 0
attention_dropout: 0
label_smoothing: 0
batch_size: 128
decay_method: none
learning_rate: 0.005
seed: 1
)");
    return succeed("onmt_train -config memorise.yaml " + flags);
  }

  std::string translation() const {
    return succeed("onmt_translate -config memorise.yaml -src src.txt -output -").output;
  }
};

TEST_F(OwnText, ComesOutOfAModelAsItWentIn) {
  write("src.txt", "The lift is full, shall we wait?\nNine square metres.\nPress the key.\n");
  write("tgt.txt", "电梯满了，等吗？\n9 m² … ½\nTaste ｟ph1｠\n");
  EXPECT_THAT(memorise("-train_steps 200").log, Not(HasSubstr("comes back")));
  EXPECT_EQ(translation(), bytes("tgt.txt"));

  succeed("rm -r run own.model own.vocab");
  EXPECT_THAT(
      memorise("-train_steps 1 -subword_normalization nfkc"),
      Says({"tgt.txt:1: '电梯满了，等吗？' comes back from the subword model as '电梯满了,等吗?'",
            "alters 3 of 3"}));
}

TEST_F(OwnText, WithoutSpacesIsStoppedEarlyOnItsBestModel) {
  write("src.txt", "It is snowing.\nI sold my old car.\nThe sea is near.\n");
  write("tgt.txt", "雪が降っています。\n古い車を売りました。\n海は近いです。\n");
  const std::string flags =
      "-train_steps 200 -valid_steps 10 -early_stopping 4 -early_stopping_criteria BLEU";
  EXPECT_THAT(memorise(flags), Says({"BLEU uses the tokeniser char"}));
  EXPECT_NEAR(records("valid").back()["BLEU"], 100, 1e-9);
  EXPECT_EQ(translation(), bytes("tgt.txt"));

  // BLEU is then always 0, and perplexity decides.
  EXPECT_THAT(memorise(flags + " -bleu_tokenize 13a -overwrite"),
              Says({"goes by spaces", "Best checkpoint: " + at_step(200)}));
  EXPECT_EQ(records("valid").back()["BLEU"], 0);
}

TEST_F(OwnText, UnknownTokensAreCountedAndNeverReplacedByATag) {
  write("src.txt", "x\ny\n");
  write("tgt.txt", "a <unk> b\nb <unk> a\n");
  memorise(
      "-train_steps 60 -data '{a: {path_src: src.txt, path_tgt: tgt.txt, transforms: [prefix, "
      "suffix], "
      "src_prefix: <de> <formal> <web>, src_suffix: </s>}}'");
  const std::string command = "onmt_translate -model " + at_step(60) + " -src src.txt -output -";
  EXPECT_THAT(run(command), Says({"src.txt:1: the model wrote <unk>", "2 unknown_token"}));
  const Outcome replaced = succeed(command + " -replace_unk");
  EXPECT_EQ(replaced.output, "a x b\nb y a\n");
  EXPECT_THAT(replaced.log, Not(HasSubstr("wrote <unk>")));
}

TEST_F(OwnText, OneHugeWordCostsLittleMemory) {
#ifdef ONMT_SANITIZED
  GTEST_SKIP() << "a sanitizer's own memory hides ours";
#endif
  const std::string flags = "-overwrite -memory_limit 50MB" + kSubwords;
  const std::string translate =
      "onmt_translate -model plain.pt -src batch.en -output out -beam_size 1 "
      "-max_length 5 -src_seq_length_trunc 100" +
      kSubwords;
  const std::string count = "onmt_build_vocab -config run.yaml -overwrite" + kSubwords;
  succeed(count);
  const std::int64_t training = train(flags).peak_resident_bytes;
  const std::int64_t translating = succeed(translate).peak_resident_bytes;
  write("batch.en", bytes("batch.en") + std::string(1'000'000, 'a') + "\n");
  write("batch.de", bytes("batch.de") + "a\n");
  EXPECT_LT(train(flags).peak_resident_bytes, training + 50'000'000);
  EXPECT_LT(succeed(translate).peak_resident_bytes, translating + 50'000'000);
}

using OwnFiles = Programs;

TEST_F(OwnFiles, MayOutnumberTheDescriptors) {
  succeed("gzip -k batch.de");
  std::string data = "extends: run.yaml\ndata:\n";
  for (int i = 0; i < 100; ++i)
    data += fmt::format("  c{}: {{path_src: batch.en, path_tgt: batch.de.gz}}\n", i);
  write("many.yaml", data);
  EXPECT_THAT(run("ulimit -n 64; onmt_train -config many.yaml"), Says({"Corpus c99 up to epoch"}));
}

TEST_F(OwnFiles, MayBePipesThatOneWriterOpensInItsOwnOrder) {
  const std::string feed = "mkfifo en de; (exec 4>de 3>en; cat probe.en >&3; cat probe.de >&4) & ";
  const Outcome outcome = succeed(
      feed + "onmt_translate -model plain.pt -src en -tgt de -score_only -output -" + kSubwords);
  EXPECT_THAT(numbers(split_lines(outcome.output)), AreNear(scores("plain.pt", kSubwords), 1e-4));
}

TEST_F(OwnFiles, MayEndInABlankLineOnOneSideWhenScored) {
  const std::string command = "onmt_translate -model plain.pt -score_only -output -" + kSubwords;
  succeed("(cat probe.en; echo) >padded.en; (cat probe.de; echo) >padded.de");
  const std::string clean = succeed(command + " -src probe.en -tgt probe.de").output;
  EXPECT_EQ(succeed(command + " -src probe.en -tgt padded.de").output, clean);
  EXPECT_EQ(succeed(command + " -src padded.en -tgt <(cat probe.de)").output, clean + "\n");
  EXPECT_THAT(run(command + " -src padded.en -tgt <(sed 2d padded.de)"), Refuses({"has 25 lines"}));
}

TEST_F(OwnFiles, EditedDuringTrainingStopTheRunWithACheckpoint) {
  Process training = start("onmt_train -config run.yaml -train_steps 0");
  training.wait_for_log("Step ");
  succeed("tr a-y b-z <batch.de >shifted; cat shifted 1<>batch.de");
  EXPECT_THAT(training.finish(), Refuses({"batch.de:", "has changed", "Saving checkpoint"}));
}

TEST_F(OwnFiles, MayLieInTheHomeFolder) {
  succeed("mkdir home; cp batch.en run.yaml home");
  write("home.yaml",
        "extends: ~/run.yaml\nsave_model: ~/runs/m\n"
        "data: {a: {path_src: ~/batch.en, path_tgt: batch.de}}\n");
  const std::string command = "HOME=$PWD/home onmt_train -config home.yaml";
  succeed(command);
  EXPECT_TRUE(exists(at_step(6, "home/runs/m")));
  EXPECT_FALSE(exists("~"));
}

TEST_F(OwnFiles, ADryRunRefusesTheTokenisersThatTrainingDoes) {
  const std::map<std::string, std::string> causes{
      {"-transforms onmt_tokenize -src_onmttok_kwargs \"{'mode': 'gentle'}\"", "'gentle'"},
      {"-transforms bpe -src_subword_model spm.model -tgt_subword_model spm.model",
       "a BPE merge is"},
      {"-src_subword_model ''", "needs src_subword_model"}};
  for (const auto& [flags, cause] : causes) {
    for (const char* mode : {"", "-dry_run", "-dry_run -src_vocab absent"}) {
      EXPECT_THAT(run(fmt::format("onmt_train -config run.yaml {} {}", flags, mode)),
                  Refuses({cause}))
          << mode;
    }
  }
}

// The first release made the checkpoint. It read the table's header and quotes as text, gave
// biases to a config with both names for the width, and cut marks from their letters.
TEST_F(OwnFiles, ARunOfTheFirstReleaseGoesOnAsItBegan) {
  succeed("cp -r '" + source_path("tests/fixtures/checkpoints/version1-table") + "' old");
  for (const char* last : {"4", "6"}) {
    const Outcome outcome =
        run(std::string("cd old; onmt_train -config run.yaml -resume -train_steps ") + last);
    EXPECT_THAT(outcome, Says({"Resuming from", "Corpus pairs: 5 pairs",
                               "0.00% of the source, 0.00% of the target"}));
    EXPECT_THAT(outcome.log, Not(HasSubstr("data was")));
  }
  const Tensors resumed = tensors(at_step(6, "old/m"));
  for (const auto& [name, values] : tensors(at_step(2, "old/m")))
    EXPECT_TRUE(resumed.contains(name)) << name;

  succeed(
      "cd old; rm vocab; printf 'src_onmttok_kwargs:\\n  lang: en\\n  mode: none\\n' >>run.yaml");
  EXPECT_THAT(run("cd old; onmt_train -config run.yaml -save_model new"),
              Says({"Corpus pairs: 3 pairs"}));
  EXPECT_LT(tensors(at_step(2, "old/new")).size(), resumed.size());
}

}  // namespace
}  // namespace onmt::testing
