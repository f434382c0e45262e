#include "tests/end_to_end/programs.h"

namespace onmt::testing {
namespace {

class Documents : public Programs {
 protected:
  Outcome translate(const std::string& text, const std::string& flags) const {
    write("in.txt", text);
    return run("onmt_translate -model plain.pt" + kSubwords +
               " -max_length 40 -src in.txt -output - " + flags);
  }
};

TEST_F(Documents, AParagraphGivesItsSentencesTranslations) {
  const Lines apart = split_lines(translate("A dog runs.\nTwo men sit.\n", "").output);
  const std::string paragraph = "A dog runs. Two men sit.\n\n";
  EXPECT_THAT(split_lines(translate(paragraph, "").output),
              ElementsAre(apart[0] + " " + apart[1], ""));
  EXPECT_NE(translate(paragraph, "-verbatim").output, translate(paragraph, "").output);
}

TEST_F(Documents, MoreTranslationsLeaveTheFirstAsItWas) {
  const std::string text = bytes("probe.en");
  const Lines best = split_lines(translate(text, "").output);
  const Lines ranks = split_lines(translate(text, "-n_best 5").output);
  ASSERT_THAT(ranks, SizeIs(5 * best.size()));
  for (std::size_t line = 0; line < best.size(); ++line) EXPECT_EQ(ranks[5 * line], best[line]);
}

TEST_F(Documents, NoticesAreLoggedWrittenAndCanFailTheRun) {
  const std::string text = "\nThe dog sees a man.\n";
  const std::string brief = "-max_length 2 ";
  EXPECT_THAT(translate(text, brief + "-notices n.jsonl"), Says({"in.txt:2", "notices: 1 cut"}));
  const auto notice = nlohmann::json::parse(lines("n.jsonl").front());
  EXPECT_EQ(notice["line"], 2);
  EXPECT_EQ(notice["kind"], "cut");
  const Outcome strict = translate(text, brief + "-strict");
  EXPECT_NE(strict.status, 0);
  EXPECT_EQ(strict.output, translate(text, brief).output);
  EXPECT_THAT(translate(text, "-strict"), Says({}));
}

TEST_F(Documents, LinesInAnotherEncodingAreRefusedUnlessThatIsNamed) {
  EXPECT_THAT(translate("A dog.\nA caf\xE9.\n", ""), Refuses({"in.txt:2", "-src_encoding"}));
  EXPECT_EQ(translate("A caf\xE9.\n", "-src_encoding windows-1252").output,
            translate("A café.\n", "").output);
}

TEST_F(Documents, TagsSpansAndTermsComeThroughARealModel) {
  std::string tagged = translate("A <b>dog</b> runs.\n", "-inline_tags").output;
  for (const std::string tag : {"<b>", "</b>"}) tagged.erase(tagged.find(tag), tag.size());
  EXPECT_EQ(tagged, translate("A dog runs.\n", "").output);

  write("terms.tsv", "dog\tder Mann\ncat\t猫\n");
  EXPECT_THAT(translate("A dog and a cat see %s.\n", "-glossary terms.tsv").output,
              AllOf(ContainsRegex("[Dd]er Mann"), HasSubstr("猫"), HasSubstr("%s")));
}

TEST_F(Documents, AMalformedFileLeavesNoOutput) {
  EXPECT_THAT(translate("msgid \"a\"\nmsgstr\n?", "-src_format po -output out.po"),
              Refuses({"in.txt:3"}));
  EXPECT_FALSE(exists("out.po"));
  EXPECT_THAT(translate("", "-src_format po -n_best 2"), Refuses({"n_best works line by line"}));
  EXPECT_THAT(translate("", "-inline_tags -report_align"), Refuses({"report_align needs plain"}));
}

TEST_F(Documents, OurFlagsLeaveOpenNmtsAbbreviationsAlone) {
  EXPECT_THAT(translate("A dog.\n", "-prec fp32 -beam 2 -verb"), Says({}));
}

}  // namespace
}  // namespace onmt::testing
