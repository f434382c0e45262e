#include "tests/data/support.h"
#include "tests/support/refusal.h"

namespace onmt::testing {
namespace {

class Tmx : public DataTest {
 protected:
  Corpus open_tmx(const std::string& bytes, const Tokens& languages = {}) {
    ScratchSpace scratch;
    return {{.name = "a", .path_tmx = dir.write("a.tmx", bytes), .tmx_languages = languages},
            options,
            false,
            scratch};
  }

  std::string text_ = file_bytes(source_path("tests/fuzz/seeds/document/memory.tmx"));
};

TEST_F(Tmx, GivesThePlainTextOfUnitsThatHaveBothLanguages) {
  const Corpus corpus = open_tmx(text_);
  ASSERT_EQ(corpus.size(), 2);
  EXPECT_EQ(corpus.read(0).text, (Sided<std::string>{"A dog", "Ein Hund & so"}));
  EXPECT_EQ(corpus.read(1).text, (Sided<std::string>{"\"A cat\"", "Kätzchen"}));
  EXPECT_EQ(corpus.line(1), 7);
  EXPECT_EQ(open_tmx(text_, {"de", "en"}).read(1).text.src, "Kätzchen");
}

TEST_F(Tmx, IsReadInTheEncodingThatItDeclares) {
  replace_all(text_, "ä", "\xE4");
  EXPECT_THAT([&] { open_tmx(text_); }, IsRefused("a.tmx:7"));
  replace_all(text_, "UTF-8", "ISO-8859-1");
  EXPECT_EQ(open_tmx(text_).read(1).text.tgt, "Kätzchen");

  replace_all(text_, "ISO-8859-1", "UTF-16");
  std::string wide = "\xFF\xFE";
  for (const char c : text_) wide += {c, '\0'};
  EXPECT_EQ(open_tmx(wide).read(1).text.tgt, "Kätzchen");
}

TEST_F(Tmx, SaysWhichLanguagesItHas) {
  EXPECT_THAT([&] { open_tmx(text_, {"en", "fr"}); }, IsRefused("'fr'", "de-de, en-us"));
  replace_all(text_, "Alone</seg></tuv>", R"(</seg></tuv><tuv lang="fr"/><tuv lang="it"/>)");
  EXPECT_THAT([&] { open_tmx(text_); }, IsRefused("a.tmx:6", "tmx_languages"));
}

TEST_F(Tmx, ACodeBetweenTwoWordsPartsThem) {
  replace_all(text_, "Kätzchen", "eins<ph>&lt;br/&gt;</ph>zwei<ph>{0}</ph>, drei");
  EXPECT_EQ(open_tmx(text_).read(1).text.tgt, "eins zwei, drei");
}

TEST_F(Tmx, TheConfigsLanguagesOutrankItsHeader) {
  options.transform.sides.src.language = "deu_Latn";
  EXPECT_EQ(open_tmx(text_).read(1).text.src, "Kätzchen");
}

}  // namespace
}  // namespace onmt::testing
