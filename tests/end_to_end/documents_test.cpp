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
  EXPECT_THAT(split_lines(translate(paragraph, "-split_sentences").output),
              ElementsAre(apart[0] + " " + apart[1], ""));
  EXPECT_THAT(translate(paragraph + "<b>A dog</b>\n", ""),
              Says({"in.txt:1: this looks like several sentences", "-split_sentences",
                    "in.txt:3: this looks like markup", "-inline_tags"}));
}

TEST_F(Documents, TagsSpansAndTermsComeThroughARealModel) {
  std::string tagged = translate("A <b>dog</b> runs.\n", "-inline_tags").output;
  for (const std::string tag : {"<b>", "</b>"}) tagged.erase(tagged.find(tag), tag.size());
  EXPECT_EQ(tagged, translate("A dog runs.\n", "").output);

  write("terms.tsv", "dog\tder Mann\ncat\t猫\n");
  EXPECT_THAT(translate("A dog and a cat see %s.\n", "-protect printf -glossary terms.tsv").output,
              AllOf(ContainsRegex("[Dd]er Mann"), HasSubstr("猫"), HasSubstr("%s")));
}

TEST_F(Documents, AMalformedFileLeavesNoOutput) {
  EXPECT_THAT(translate("msgid \"a\"\nmsgstr\n?", "-src_format po -output out.po"),
              Refuses({"in.txt:3"}));
  EXPECT_FALSE(exists("out.po"));
  EXPECT_THAT(translate("", "-src_format po -n_best 2"), Refuses({"n_best works line by line"}));
  EXPECT_THAT(translate("", "-inline_tags -report_align"), Refuses({"report_align needs plain"}));
}

TEST_F(Documents, NewFlagsLeaveOldAbbreviationsAlone) {
  EXPECT_THAT(translate("A dog.\n", "-pr fp32 -beam 2"), Says({}));
}

}  // namespace
}  // namespace onmt::testing
