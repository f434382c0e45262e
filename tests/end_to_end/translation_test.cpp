#include <csignal>
#include <set>

#include "tests/end_to_end/programs.h"

namespace onmt::testing {
namespace {

const std::string kTranslate = "onmt_translate -model plain.pt" + kSubwords + " ";

std::string repeated(const std::string& text, int times) {
  std::string all;
  while (times-- > 0) all += text;
  return all;
}

class Translation : public Programs {
 protected:
  Lines translate(const std::string& flags, const std::string& source = "probe.en") const {
    return split_lines(succeed(kTranslate + "-output - -src " + source + " " + flags).output);
  }
};

TEST_F(Translation, EveryLineGivesItsResultsInOrder) {
  const Lines probe = lines("probe.en");
  write("odd.en", "\n" + probe[0] + "\n \t\n" + "bad \xFF byte\n" + repeated("the dog ", 200'000) +
                      "\nlone\rreturn\u2028and\u0085more </s>\n\n" + probe[1]);
  EXPECT_THAT(run(kTranslate + "-src odd.en"), Refuses({"odd.en:4: invalid UTF-8"}));
  EXPECT_THAT(
      run(kTranslate + "-src odd.en -verbatim -n_best 2 -max_length 30 -src_seq_length_trunc 100"),
      Says({"odd.en:4: the line is not valid UTF-8", "odd.en:5: the line is over 1 MiB",
            "only the first 100 are read"}));
  const Lines results = lines("pred.txt");
  ASSERT_THAT(results, SizeIs(16));
  for (int line = 0; line < 16; ++line) {
    EXPECT_EQ(results[line].empty(), line / 2 == 0 || line / 2 == 2 || line / 2 == 6) << line;
  }
  EXPECT_EQ(results[2], lines("plain.beam5.de")[0]);
  EXPECT_EQ(results[14], lines("plain.beam5.de")[1]);
}

TEST_F(Translation, AnEmptyInputGivesAnEmptyFile) {
  succeed(kTranslate + "-src /dev/null");
  EXPECT_THAT(bytes("pred.txt"), IsEmpty());
}

TEST_F(Translation, APipeIsAnsweredLineByLine) {
  const Lines probe = lines("probe.en");
  const Lines expected = lines("plain.beam5.de");
  Process process = start("exec " + kTranslate + "-src - -output -");
  for (int line = 0; line < 3; ++line) {
    process.write(probe[line] + "\n");
    EXPECT_EQ(process.read_line(), expected[line]);
  }
  process.write("\n");
  EXPECT_EQ(process.read_line(), "");

  process.close_output();
  process.write(probe[0] + "\n");
  EXPECT_THAT(process.finish(), Ends(128 + SIGPIPE));
}

TEST_F(Translation, ALineDoesNotDependOnItsNeighbours) {
  const std::string search = "-n_best 2 -max_length_ratio 0.5 ";
  const Lines alone = translate(search + "-batch_size 1");
  EXPECT_EQ(translate(search + "-batch_size 7"), alone);

  Lines reversed = translate(search + "-batch_type tokens -batch_size 9999", "<(tac probe.en)");
  std::ranges::reverse(reversed);
  for (std::size_t line = 0; line < reversed.size(); line += 2)
    std::swap(reversed[line], reversed[line + 1]);
  EXPECT_EQ(reversed, alone);
}

TEST_F(Translation, AFailureLeavesTheEarlierFile) {
  write("out/pred", "earlier\n");
  write("long.en", repeated(bytes("probe.en"), 10));
  const std::string command = kTranslate + "-output out/pred ";
  EXPECT_THAT(run(command + "-src probe.en -tgt batch.de"), Refuses({"has 24 lines", "has 16"}));
  EXPECT_THAT(run(command + "-src probe.en -tgt <(cat batch.de)"),
              Refuses({"has 24 lines", "has 16"}));
  EXPECT_THAT(run("ulimit -f 1; " + command + "-src long.en -beam_size 1"),
              Ends(1, {"out/pred: cannot write"}));

  Process process = start("exec " + command + "-src - -verbose");
  process.write("The dog.\n");
  process.wait_for_log("PRED 1");
  process.signal(SIGTERM);
  EXPECT_THAT(process.finish(), Ends(128 + SIGTERM));

  EXPECT_THAT(files_in("out"), ElementsAre("pred"));
  EXPECT_EQ(bytes("out/pred"), "earlier\n");
}

TEST_F(Translation, AStoppedJobGoesOnWhereItWas) {
  write("long.en", repeated(bytes("probe.en") + "\n", 10));
  const std::string job = kTranslate +
                          "-src long.en -beam_size 2 -n_best 2 -random_sampling_topk 10 -seed 1 "
                          "-random_sampling_temp 0.5 -resume ";
  succeed(job + "-resume false -output whole");
  EXPECT_THAT(run("ulimit -f 4; " + job + "-output out/pred"), Ends(1, {"cannot write"}));
  ASSERT_THAT(files_in("out"), ElementsAre(::testing::EndsWith(".partial"),
                                           ::testing::EndsWith(".partial.notices")));

  // Another seed or other text is another job.
  EXPECT_THAT(run(job + "-output out/pred -seed 2"), Says({"is not continued"}));
  write("long.en", "A" + bytes("long.en"));
  EXPECT_THAT(run(job + "-output out/pred"), Says({"is not continued"}));
  write("long.en", bytes("long.en").substr(1));

  EXPECT_THAT(run(job + "-output out/pred -batch_size 7"), Says({"Resuming after line"}));
  EXPECT_EQ(bytes("out/pred"), bytes("whole"));
  EXPECT_THAT(files_in("out"), ElementsAre("pred"));
  EXPECT_THAT(run(job + "-src - <long.en"), Refuses({"-resume needs a file"}));
}

TEST_F(Translation, NoInputIsOverwritten) {
  std::filesystem::create_symlink("probe.en", folder_ / "link");
  for (const char* flags : {"-src probe.en -output link", "-src - -output probe.en <probe.en",
                            "-src probe.en -output plain.pt"}) {
    EXPECT_THAT(run(kTranslate + flags), Refuses({"also an input"}));
  }
}

TEST_F(Translation, AnOptionWithoutEffectIsPointedOut) {
  const std::string command = kTranslate + "-src /dev/null ";
  EXPECT_THAT(run(command + "-tgt /dev/null -score_only -n_best 2"),
              Says({"n_best has no effect"}));
  EXPECT_THAT(run(command + "-tgt_file_prefix"), Says({"tgt_file_prefix has no effect"}));
}

TEST_F(Translation, TextThatTheModelCannotReadIsRefused) {
  write("long.en", repeated(bytes("probe.en"), 5));
  EXPECT_THAT(run("onmt_translate -model plain.pt -src long.en"),
              Refuses({"trained with the subword model", "unknown to the model"}));
}

TEST_F(Translation, SamplesFollowTheSeedAndTheLine) {
  write("same.en", repeated(lines("probe.en")[0] + "\n", 20));
  const std::string sampling =
      "-beam_size 1 -random_sampling_topk 10 -random_sampling_topp 0.95 -random_sampling_temp 2 ";
  const Lines first = translate(sampling + "-seed 0", "same.en");
  EXPECT_GT(std::set(first.begin(), first.end()).size(), 10);
  EXPECT_EQ(translate(sampling + "-seed 0 -batch_size 3", "same.en"), first);
  EXPECT_NE(translate(sampling + "-seed 1", "same.en"), first);
}

TEST_F(Translation, AnEnsembleAveragesItsModels) {
  const auto plain = numbers(lines("plain.scores"));
  const auto rotary = numbers(lines("rotary.scores"));
  const auto both = scores("plain.pt rotary.pt", kSubwords);
  // Renormalising a geometric mean can only raise it.
  for (std::size_t line = 0; line < plain.size(); ++line) {
    EXPECT_GT(both.at(line), (plain[line] + rotary[line]) / 2);
    EXPECT_GT(std::abs(both[line] - plain[line]), 0.001);
  }
  EXPECT_EQ(translate("-model plain.pt plain.pt -avg_raw_probs"), lines("plain.beam5.de"));
  EXPECT_THAT(run(kTranslate + "-src probe.en -model plain.pt biases_tied_gelu.pt"),
              Refuses({"biases_tied_gelu.pt: ", "must share their vocabularies"}));
}

TEST_F(Translation, StartsWithItsForcedPrefix) {
  write("starts.de", repeated("Heute sieht\n", 23) + "\n");
  Lines results = translate("-tgt starts.de -tgt_file_prefix");
  EXPECT_EQ(results.at(23), lines("plain.beam5.de")[23]);
  results.pop_back();
  EXPECT_THAT(results, Each(StartsWith("Heute sieht")));
}

TEST_F(Translation, UnknownTokensAreReplacedFromTheSource) {
  // A word-level model that has seen only unknown targets writes nothing else.
  write("src", "a\n");
  write("tgt", "rare\n");
  write("words", "a\t9\nrare\t1\n");
  succeed(
      "onmt_train -extends tiny -data '{a: {path_src: src, path_tgt: tgt}}' -src_vocab words "
      "-tgt_vocab words -tgt_words_min_frequency 2 -layers 1 -hidden_size 16 -batch_size 8 "
      "-warmup_steps 10 -learning_rate 0.3 -train_steps 40 -seed 1 -save_model m");
  write("src", "Zebra\nYak\n");
  write("phrases", "Yak|||Grunzochse\n");
  const std::string command = "onmt_translate -model m_step_40.pt -src src -output - ";
  EXPECT_EQ(succeed(command + "-replace_unk -phrase_table phrases").output, "Zebra\nGrunzochse\n");
  write("moses", "Yak ||| Grunzochse ||| 0.5 0.2 ||| 0-0\n");
  EXPECT_EQ(succeed(command + "-replace_unk -phrase_table moses").output, "Zebra\nGrunzochse\n");
  write("latin", "Zebra|||Zebra\nYak|||B\374ffel\n");
  EXPECT_THAT(run(command + "-replace_unk -phrase_table latin"), Refuses({"latin:2", "UTF-8"}));
  EXPECT_THAT(succeed(command + "-ban_unk_token").output, Not(HasSubstr("<unk>")));
}

TEST_F(Translation, ShowsItsWorkOnRequest) {
  write("one.en", "\n" + lines("probe.en")[0] + "\n");
  write("one.de", "\n" + lines("probe.de")[0] + "\n");
  const Outcome outcome =
      succeed(kTranslate +
              "-src one.en -tgt one.de -verbose -n_best 2 "
              "-attn_debug -attn_maps maps -report_time -report_align -with_score");
  EXPECT_THAT(
      outcome,
      Says({"SENT 2: ['▁", "PRED 2: ▁", "GOLD SCORE: " + lines("plain.scores")[0].substr(0, 5),
            "BEST HYP:", "ALIGN: ", " *0.", "NB SENTENCES: 1", "Tokens per second"}));
  EXPECT_THAT(lines("pred.txt").at(2),
              AllOf(StartsWith(lines("plain.beam5.de")[0]),
                    ContainsRegex(" \\|\\|\\|( [0-9]+-[0-9]+)+\t-[0-9.]+$")));
  EXPECT_THAT(files_in("maps"), ElementsAre("2.svg"));
}

TEST_F(Translation, ACutTranslationIsNamed) {
  EXPECT_THAT(run(kTranslate + "-src probe.en -max_length 2"),
              Says({"probe.en:1: the translation met the length limit", "24 cut"}));
}

}  // namespace
}  // namespace onmt::testing
