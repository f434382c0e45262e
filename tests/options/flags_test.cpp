#include "tests/options/loading.h"

namespace onmt::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using Flags = Loading;

TEST_F(Flags, HaveManySpellings) {
  const std::vector<std::vector<std::string>> spellings = {{"-warmup_steps", "7"},
                                                           {"--warmup_steps", "7"},
                                                           {"--warmup_steps=7"},
                                                           {"-warmup-steps=7"},
                                                           {"-warm", "7"}};
  for (const auto& flags : spellings) {
    const Start run(Program::train, flags);
    EXPECT_THAT(run.errors(), IsEmpty());
    EXPECT_EQ(run.train.warmup_steps, 7);
    EXPECT_EQ(run.train.options.origin("warmup_steps").str(), "command line");
  }
}

TEST_F(Flags, BeatYamlAndReplaceLists) {
  const Start run = train("gpu_ranks: [0, 1, 2]\nadd_qkvbias: true\nseed: 4\ntransforms: [a]",
                          {"-gpu_ranks", "3", "4", "-add_qkvbias", "false", "-seed", "-1",
                           "-override-opts", "-transforms"});
  EXPECT_THAT(run.errors(), IsEmpty());
  EXPECT_THAT(run.train.gpu_ranks, ElementsAre(3, 4));
  EXPECT_FALSE(run.train.add_qkvbias);
  EXPECT_EQ(run.train.seed, -1);
  EXPECT_TRUE(run.train.override_opts);
  EXPECT_THAT(run.train.transforms, IsEmpty());
}

TEST_F(Flags, TakeShortFormsAndOddValues) {
  const Start run(Program::translate,
                  {"-m", "a", "b", "-src", "-", "-o", "null", "--tgt_prefix=-x=y"});
  EXPECT_THAT(run.errors(), IsEmpty());
  EXPECT_THAT(run.translate.model, ElementsAre("a", "b"));
  EXPECT_EQ(run.translate.src, "-");
  EXPECT_EQ(run.translate.output, "null");
  EXPECT_EQ(run.translate.tgt_prefix, "-x=y");
}

TEST_F(Flags, GiveDataAsOneYamlString) {
  const Start run(Program::train, {"-data", "{news: {path_src: a.en, weight: 2}}"});
  ASSERT_EQ(run.train.corpora.size(), 1);
  EXPECT_EQ(run.train.corpora[0].weight, 2);
}

TEST_F(Flags, ReportEveryMistake) {
  const Start run(Program::train, {"run.yaml", "-haeds", "2", "-enc", "1", "-src", "x", "-nonsense",
                                   "-seed", "-data", "{", "-heads", "1", "2"});
  EXPECT_THAT(
      run.errors(),
      Say("'run.yaml' needs a flag before it", "unknown flag '-haeds'; did you mean -heads?",
          "ambiguous flag '-enc'; did you mean -enc_layers or -enc_hid_size?",
          "ambiguous flag '-src'", "unknown flag '-nonsense'", "'-seed' needs a value",
          "command line: not valid YAML", "'heads' must be a whole number"));
}

TEST_F(Flags, WarnWhenRepeatedOrMeantForAnotherProgram) {
  const Start run(Program::train, {"-heads", "2", "-heads", "4", "-beam_size", "1"});
  EXPECT_EQ(run.train.heads, 4);
  EXPECT_THAT(run.warnings(),
              Say("'-heads' is repeated", "'beam_size' belongs to another program"));
}

TEST_F(Flags, KeepTheSwitchesOfOlderVersions) {
  const Start run(Program::translate, {"-int8", "-tgt_prefix", "-fp32", "false", "-models", "m"});
  EXPECT_THAT(run.errors(), IsEmpty());
  EXPECT_EQ(run.translate.precision, "int8");
  EXPECT_TRUE(run.translate.tgt_file_prefix);
  EXPECT_EQ(run.translate.tgt_prefix, "");
  EXPECT_THAT(run.translate.model, ElementsAre("m"));
  EXPECT_EQ(Start(Program::translate, {"-tgt_prefix", "no"}).translate.tgt_prefix, "no");
  EXPECT_EQ(Start(Program::translate, {"-int8", "-fp32"}).translate.precision, "fp32");
}

TEST_F(Flags, HelpAndVersionNeedNoValidConfig) {
  EXPECT_THAT(Start(Program::train, {"-config", "absent", "-h"}).loaded.reply.value_or(""),
              HasSubstr("Usage: onmt_train"));
  EXPECT_THAT(Start(Program::translate, {"--version"}).loaded.reply.value_or(""),
              ::testing::MatchesRegex("onmt_translate [0-9.]+\n"));
}

TEST_F(Flags, ServeProgramsWithoutAConfig) {
  std::vector<std::string> models;
  bool fp32 = false;
  OptionSet option;
  option("models", models, "Inputs.");
  option("fp32", fp32, "Widen.");
  const std::vector<std::string> arguments = {"-m", "a", "b", "-f", "-config", "x"};
  EXPECT_THAT(load_flags("average", "", option, arguments).problems.errors(),
              Say("unknown flag '-config'"));
  EXPECT_THAT(models, ElementsAre("a", "b"));
  EXPECT_TRUE(fp32);
}

}  // namespace
}  // namespace onmt::testing
