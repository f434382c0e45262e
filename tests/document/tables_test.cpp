#include "tests/document/support.h"

namespace onmt::testing {
namespace {

const DocumentOptions kCsv{.src_format = "csv", .columns = {"Name", "text"}};

TEST(Csv, OnlyTheNamedColumnsChange) {
  EXPECT_EQ(
      translated(
          "sku,name,text\r\nab-c,Red chair,\"A small,\nlight \"\"one\"\"\"\r\nx,=SUM(A1),\r\n",
          kCsv),
      "sku,name,text\r\nab-c,RED CHAIR,\"A SMALL,\nLIGHT \"\"ONE\"\"\"\r\nx,=SUM(A1),\r\n");
  EXPECT_EQ(translated("\uFEFFname;text\ncat;1,5\n", kCsv, saying("a; b")),
            "\uFEFFname;text\n\"a; b\";1,5\n");
  EXPECT_THAT([] { translated("a,b\n", {.src_format = "csv"}); },
              IsRefused("in:1", "-columns", "a,b"));
  EXPECT_THAT([] { translated("name,text\nx,\"y\n", kCsv); }, IsRefused("in:2", "never closed"));
  EXPECT_THAT([] { translated("name,text\nx, \"y, z\"\n", kCsv); },
              IsRefused("in:2", "more cells"));
}

TEST(Csv, NoTranslationIsAFormula) {
  for (const std::string reply : {"=cmd", "+cmd", "-cmd", "@cmd"})
    EXPECT_EQ(translated("name\ttext\ncat\t\n", {.src_format = "tsv", .columns = {"name"}},
                         saying(reply)),
              "name\ttext\n'" + reply + "\t\n");
}

TEST(WrappedText, ParagraphsAreReadWholeAndWrappedAgain) {
  FakeModel model;
  EXPECT_EQ(
      translated(
          "News\n====\n\nThe council decided on Monday that it would not\nclose the old bridge "
          "before the end of\nMay.\n\n  - Bring your own\n    food and water.\n  - Come early.\n",
          {.src_format = "text"}, model),
      "NEWS\n====\n\nTHE COUNCIL DECIDED ON MONDAY THAT IT WOULD NOT\nCLOSE THE OLD BRIDGE BEFORE "
      "THE END OF MAY.\n\n  - BRING YOUR OWN FOOD AND WATER.\n  - COME EARLY.\n");
  EXPECT_THAT(model.seen, ElementsAre("News",
                                      "The council decided on Monday that it would not close the "
                                      "old bridge before the end of May.",
                                      "Bring your own food and water.", "Come early."));
}

TEST(Tbx, EachSynonymGetsThePreferredTerm) {
  const TempDir folder;
  const GlossaryFile file(folder.write("terms.tbx", R"(<tbx xml:lang="en"><text><body><conceptEntry>
<langSec xml:lang="de-DE"><termSec><term>Bude</term><termNote type="administrativeStatus">deprecatedTerm-admn-sts</termNote></termSec>
<termSec><term>Haus</term></termSec><termSec><term>Gebäude</term><termNote type="administrativeStatus">preferredTerm-admn-sts</termNote></termSec></langSec>
<langSec xml:lang="en"><termSec><term>house</term></termSec><termSec><term>home</term></termSec></langSec>
</conceptEntry></body></text></tbx>)"));
  for (const Sided<std::string>& languages : {Sided<std::string>{"en", "de"}, {"", ""}})
    EXPECT_THAT(file.terms(languages)->glossary.find("a house, a home"),
                ElementsAre(::testing::Field(&TermUse::target, "Gebäude"),
                            ::testing::Field(&TermUse::target, "Gebäude")));
  EXPECT_THAT([&] { file.terms({"en", "fr"}); }, IsRefused("terms.tbx", "none in fr"));
}

TEST(TagRoles, AnOutlineEndsSentencesAndIgnoredElementsAreWords) {
  FakeModel model;
  EXPECT_EQ(translated("<d><t>A cat</t><p>Ask <x>the dog</x> or <b>me</b></p></d>",
                       {.inline_tags = true, .tag_roles = TagRoles{.ignored = {"x"}}}, model),
            "<d><t>A CAT</t><p>ASK <x>the dog</x> OR <b>ME</b></p></d>");
  EXPECT_THAT(model.seen, ElementsAre("A cat", "Ask X1 or me"));
}

TEST(TagRoles, DeclarationsStayAndCdataIsText) {
  EXPECT_EQ(translated("<?xml version=\"1.0\"?><d><![CDATA[a & b cat]]></d>",
                       {.inline_tags = true, .tag_roles = TagRoles()}),
            "<?xml version=\"1.0\"?><d>A &amp; B CAT</d>");
}

TEST(Csv, TheHeaderIsFoundBelowATitleAndBlocksOfHtmlAreApart) {
  FakeModel model;
  EXPECT_EQ(
      translated("Cups\nname;text;a, b\nA;<p>A cat.</p><ul><li>Red</li><li>Use "
                 "<code>ls</code></li></ul>;x\n",
                 kCsv, model),
      "Cups\nname;text;a, b\nA;<p>A CAT.</p><ul><li>RED</li><li>USE <code>ls</code></li></ul>;x\n");
  EXPECT_THAT(model.seen, ElementsAre("A cat.", "Red", "Use X1"));
}

TEST(WrappedText, CommandsStay) {
  EXPECT_EQ(
      translated("Run this:\n\n\tssh-keygen -r hostname\n\n$ make all\n\n    It then works.\n",
                 {.src_format = "text"}),
      "RUN THIS:\n\n\tssh-keygen -r hostname\n\n$ make all\n\n    IT THEN WORKS.\n");
}

}  // namespace
}  // namespace onmt::testing
