#include "onmt/base/log.h"
#include "tests/document/support.h"

namespace onmt::testing {
namespace {

class Glossaries : public ::testing::Test {
 protected:
  Tokens targets(const std::string& file, const std::string& sentence,
                 const Sided<std::string>& languages = {"en", "de"}) {
    const auto terms = GlossaryFile(folder_.write("terms", file)).terms(languages);
    notices_ = terms->notices;
    Tokens found;
    for (const TermUse& use : terms->glossary.find(sentence)) found.push_back(use.target);
    return found;
  }

  Notices notices_;
  TempDir folder_;
};

TEST_F(Glossaries, MatchWholeWordsLongestFirst) {
  const std::string file = "bank\tBank\nriver bank\tUfer\nbank holiday pay\tGeld\n猫\tKatze\n";
  EXPECT_THAT(targets(file, "A banker's bank's on the river  bank."), ElementsAre("Bank", "Ufer"));
  EXPECT_THAT(targets(file, "river bank holiday pay"), ElementsAre("Geld"));
  EXPECT_THAT(targets(file, "私の猫です"), ElementsAre("Katze"));
}

TEST_F(Glossaries, CapitalsInAnEntryMustMatch) {
  const std::string file = "US\tUSA\napple\tApfel\nApple\tApple\ncat\tKatze\n";
  EXPECT_THAT(targets(file, "Cat gave us an apple from Apple"),
              ElementsAre("Katze", "Apfel", "Apple"));
  EXPECT_THAT(targets(file, "a cat-like US-made thing"), ElementsAre("USA"));
  EXPECT_THAT(targets(file, "US CAT"), ElementsAre("USA", "KATZE"));
}

TEST_F(Glossaries, AreReadAsSpreadsheetsSaveThem) {
  for (const char* file : {"\uFEFFSource\tTarget\r\ncat\t\"\"\"Mieze\"\", die\"\t\t\r\n\t\t\r\n",
                           "en,de,note\ncat,\"\"\"Mieze\"\", die\",\"two\nlines\"\n",
                           "cat;\"\"\"Mieze\"\", die\"", " cat \t\"Mieze\", die\n"}) {
    EXPECT_THAT(targets(file, "source en cat"), ElementsAre("\"Mieze\", die")) << file;
  }
  for (const char* file :
       {"cat,Katze,noun; animal", "sep=;\ncat;Katze", "id,source,target\n1,cat,Katze"})
    EXPECT_THAT(targets(file, "cat"), ElementsAre("Katze")) << file;
  EXPECT_THAT([&] { targets("a b\nc d\n", ""); }, IsRefused("terms:1", "a tab"));
  EXPECT_THAT([&] { targets("a\tb\nc\t\xE4\n", ""); }, IsRefused("terms:2", "UTF-8"));
}

TEST_F(Glossaries, ColumnsAreChosenByTheLanguagesThatHeadThem) {
  for (const char* file : {"English,French,German\nhouse,maison,Haus", "German\ten-GB\nHaus\thouse",
                           "Our terms\n\nTerm (Deutsch);Englisch\nHaus;house"})
    EXPECT_THAT(targets(file, "house"), ElementsAre("Haus")) << file;
  EXPECT_THAT(targets("target\tZiel\n", "target"), ElementsAre("Ziel"));
  EXPECT_THAT(targets("German\tDeutsch\n", "German"), ElementsAre("Deutsch"));
  for (const char* file : {"Term\tDefinition\tGerman\na\tb\tc", "English,French\na,b"})
    EXPECT_THAT([&] { targets(file, ""); }, IsRefused("terms:1", "header"));
  EXPECT_THAT([&] { targets("en,fr,de\na,b,c", "", {}); }, IsRefused("terms:1", "-tgt_lang"));
}

TEST_F(Glossaries, ARowWithAGapIsLeftOutAlone) {
  EXPECT_THAT(targets("house,Haus\ndoor,\ncafe\u0301,Lokal\n", "house door café"),
              ElementsAre("Haus", "Lokal"));
  EXPECT_THAT(notices_, ElementsAre(::testing::Field(&Notice::line, 2)));
}

TEST_F(Glossaries, ConflictsAreNamed) {
  std::string logged;
  log::redirect([&](log::Level, std::string_view message) { logged += message; });
  EXPECT_THAT(targets("cat\tKatze\ncat\tKatze\ncat\tKater\n", "cat"), ElementsAre("Katze"));
  log::redirect({});
  EXPECT_THAT(logged, HasSubstr("terms:3: 'cat' is 'Kater' here, but 'Katze' on line 1"));
}

TEST_F(Glossaries, OnlyASentenceThatLacksItsTermIsSteered) {
  const DocumentOptions options{.glossary = folder_.write("terms", "small\tklein\n")};
  FakeModel meets = saying("Kleine Hunde.");
  EXPECT_EQ(translated("Small dogs.", options, meets), "Kleine Hunde.");
  EXPECT_EQ(meets.calls, 1);

  // This model cannot be steered, so the term takes the place of its own word.
  FakeModel misses = saying("Der winzige Hund.");
  misses.origins = {{"winzige", "small"}};
  EXPECT_EQ(translated("The small dog.", options, misses), "Der klein Hund.");
  EXPECT_THAT(misses.steered_to, ElementsAre("klein"));
}

TEST_F(Glossaries, ASteeredTranslationCountsOnlyWithTheTermInItsPlace) {
  const DocumentOptions options{.glossary = folder_.write("terms", "bank\tSparkasse\n")};
  const auto after_steering = [&](const std::string& steered) {
    FakeModel model = saying("Das Institut schließt.");
    model.origins = {{"Institut", "bank"}, {"Sparkasse", "bank"}};
    model.steered_reply = steered;
    return translated("The bank closes.", options, model);
  };
  EXPECT_EQ(after_steering("Die Sparkasse schließt ab."), "Die Sparkasse schließt ab.");
  EXPECT_EQ(after_steering("Das Institut schließt. Sparkasse"), "Das Sparkasse schließt.");

  FakeModel omits = saying("Es schließt.");
  omits.origins = {{"Es", "The"}, {"schließt", "closes"}, {".", "."}};
  const ScoredText plain = result_of("The bank closes.", options, omits);
  EXPECT_EQ(plain.text, "Es schließt.");
  EXPECT_THAT(kinds_of(plain.notices), ElementsAre("missed_term"));
}

}  // namespace
}  // namespace onmt::testing
