#include "tests/end_to_end/programs.h"

namespace onmt::testing {
namespace {

// crawl.yaml is run.yaml with 400 pairs of the sample, whose third is a copy.
class Cleaning : public Programs {
 protected:
  Cleaning() {
    succeed("head -400 data/sample/train.en > crawl.en");
    succeed("head -400 data/sample/train.de | sed \"3c$(sed -n 3p crawl.en)\" > crawl.de");
    write("crawl.yaml",
          "extends: run.yaml\n"
          "data:\n"
          "  crawl: {path_src: crawl.en, path_tgt: crawl.de}\n"
          "  valid: {path_src: data/sample/valid.en, path_tgt: data/sample/valid.de}\n");
  }
};

TEST_F(Cleaning, WritesAConfigThatTrainsOnTheKeptPairs) {
  EXPECT_THAT(
      succeed("onmt_clean -config crawl.yaml -output clean").output,
      AllOf(HasSubstr("crawl: 400 pairs = kept 399 + dropped 1"), HasSubstr("Corpus valid")));
  EXPECT_THAT(files_in("clean"), ElementsAre("config.yaml", "crawl.dropped.tsv", "crawl.kept.tsv",
                                             "crawl.verdicts.tsv"));
  EXPECT_THAT(run("onmt_train -config clean/config.yaml"), Says({"Corpus crawl: 399 pairs"}));
  EXPECT_THAT(run("onmt_clean -config clean/config.yaml -output clean"),
              Refuses({"this is also an input"}));
}

TEST_F(Cleaning, AModelJudgesWithTheConfigsSubwords) {
  succeed("sed -i '5~10s/ [^ ]* [^ ]*$//' crawl.de");
  succeed("onmt_clean -config crawl.yaml -model plain.pt -output clean");
  int cut = 0;
  for (const std::string& row : lines("clean/crawl.verdicts.tsv")) {
    if (row.find("5\tcut\t0.") != std::string::npos) ++cut;
  }
  EXPECT_GE(cut, 32);  // Of 40.
}

TEST_F(Cleaning, TrainingWarnsOfSwappedFiles) {
  succeed("mv crawl.en was.en && mv crawl.de crawl.en && mv was.en crawl.de");
  EXPECT_THAT(run("onmt_train -config crawl.yaml"), Says({"Corpus crawl looks swapped"}));
}

}  // namespace
}  // namespace onmt::testing
