#include "onmt/base/atomic_file.h"
#include "onmt/document/target_catalogue.h"
#include "tests/document/support.h"

namespace onmt::testing {
namespace {

const DocumentOptions kJson{.src_format = "json"};
const DocumentOptions kAndroid{.src_format = "android"};

std::string resources(const std::string& inner) {
  return "<resources>\n  " + inner + "\n</resources>\n";
}

TEST(Json, KeysOrderAndLayoutStay) {
  EXPECT_EQ(translated("{\n\t\"b\": {\"z\": \"Hello {{name}}\", // note\n\t\"a\": [\"Yes\", 1, "
                       "null]},\n\"@b\": {\"description\": \"Kept\"}, \"q\": \"Say \\\"hi\\\"\"}",
                       kJson),
            "{\n\t\"b\": {\"z\": \"HELLO {{name}}\", // note\n\t\"a\": [\"YES\", 1, "
            "null]},\n\"@b\": {\"description\": \"Kept\"}, \"q\": \"SAY \\\"HI\\\"\"}");
  EXPECT_EQ(translated(R"({"a": {"message": "Hi $USER$", "description": "A note"}})", kJson),
            R"({"a": {"message": "HI $USER$", "description": "A note"}})");
  EXPECT_THAT([] { translated("{\n\"a\": \"b\",\n}", kJson); },
              IsRefused("in:3", "malformed JSON"));
}

// CLDR has one, few, many and other for Polish, and only other for Japanese.
TEST(Icu, EachBranchIsAWholeSentenceInEachOfTheTargetsCategories) {
  const std::string message = "You have {n, plural, =0 {no file} one {# file} other {# files}}.";
  FakeModel model;
  EXPECT_EQ(translated(message, {}, model, "pl"),
            "{n, plural, =0 {YOU HAVE NO FILE.} one {YOU HAVE # FILE.} few {YOU HAVE # FILES.} "
            "many {YOU HAVE # FILES.} other {YOU HAVE # FILES.}}");
  EXPECT_THAT(model.seen, ElementsAre("You have no file.", "You have 1 file.", "You have 32 files.",
                                      "You have 25 files.", "You have 30 files."));
  EXPECT_EQ(translated(message, {}, FakeModel(), "ja"),
            "{n, plural, =0 {YOU HAVE NO FILE.} other {YOU HAVE # FILES.}}");
}

TEST(Icu, ASingularWithoutItsNumberDoesNotServeTwentyOne) {
  EXPECT_THAT(translated("{n, plural, one {a file} other {# files}}", {}, FakeModel(), "ru"),
              HasSubstr("one {# FILES}"));
  EXPECT_THAT(translated("{n, plural, one {a file} other {# files}}", {}, FakeModel(), "fr"),
              HasSubstr("one {A FILE}"));
}

TEST(Icu, ChoicesNestAndQuotesHold) {
  EXPECT_EQ(translated("{n, plural, other {# cats}} for {g, select, f {her} other {them}}", {},
                       FakeModel(), "ja"),
            "{n, plural, other {{g, select, f {{n, number} CATS FOR HER} other {{n, number} CATS "
            "FOR THEM}}}}");
  EXPECT_EQ(
      translated("{n, plural, one {# cat} other {# cats}} {n, plural, one {is} other {are}} here",
                 {}, FakeModel(), "de"),
      "{n, plural, one {# CAT IS HERE} other {# CATS ARE HERE}}");
  EXPECT_EQ(translated("{g, select, other {See {name} now}}", {}, saying("l'X1 {")),
            "{g, select, other {l''{name} '{'}}");
  FakeModel model;
  EXPECT_THAT(kinds_of(result_of("{n, plural, one {a cat}}", {}, model).notices),
              ElementsAre("unchanged"));
}

TEST(Icu, XliffsCodesGoIntoEachBranch) {
  EXPECT_THAT(
      translated(
          R"(<xliff version="1.2"><file><body><trans-unit id="a"><source>{VAR_PLURAL, plural, other {<x id="N"/> days ago}}</source></trans-unit></body></file></xliff>)",
          {.src_format = "xliff"}, FakeModel(), "de"),
      HasSubstr(
          R"({VAR_PLURAL, plural, one {<x id="N"/> DAYS AGO} other {<x id="N"/> DAYS AGO}}</target>)"));
}

TEST(Android, EscapesReferencesAndArrays) {
  const std::string kept =
      R"(<string name="c" translatable="false">Small</string><string name="r">@string/a</string>)";
  EXPECT_EQ(
      translated(
          resources(
              R"(<string name="b">Don\'t <b>close</b>   it.\nThanks, %1$s.</string><string-array name="l"><item>"Red "</item></string-array>)" +
              kept),
          kAndroid),
      resources(
          R"(<string name="b">DON\'T <b>CLOSE</b> IT.\nTHANKS, %1$s.</string><string-array name="l"><item>RED\u0020</item></string-array>)" +
          kept));
  EXPECT_EQ(translated(resources(R"(<string name="a">Hi %d</string>)"), kAndroid,
                       saying("@ \"37\" & 5 %")),
            resources(R"(<string name="a">\@ \"%d\" &amp; 5 %%</string>)"));
  EXPECT_EQ(
      translated(resources(R"(<string name="a"><![CDATA[A <b>cat</b>]]></string>)"), kAndroid),
      resources(R"(<string name="a"><![CDATA[A <b>CAT</b>]]></string>)"));
}

TEST(Android, PluralsGetTheTargetsCategories) {
  const auto plurals = [](const Tokens& items) {
    std::string inner;
    for (std::size_t index = 0; index < items.size(); index += 2)
      inner += "\n    <item quantity=\"" + items[index] + "\">" + items[index + 1] + "</item>";
    return resources("<plurals name=\"p\">" + inner + "\n  </plurals>");
  };
  const std::string source = plurals({"one", "%d cat", "other", "%d cats"});
  EXPECT_EQ(translated(source, kAndroid, FakeModel(), "cs"),
            plurals({"one", "%d CAT", "few", "%d CATS", "many", "%d CATS", "other", "%d CATS"}));
  EXPECT_EQ(translated(source, kAndroid, FakeModel(), "zh"), plurals({"other", "%d CATS"}));
}

class EarlierOutput : public ::testing::Test {
 protected:
  std::string run(const std::string& source, const char* format, const std::string& name) {
    model_.seen.clear();
    const TextTranslator translator({.src_format = format}, model_);
    Document document = translator.read({source, {"in"}});
    const TargetCatalogue catalogue(folder_ / name, format, document);
    const std::string text = translator.translate({&document, 1})[0][0].text;
    catalogue.write(text, [&] { write_file(folder_ / name, text); });
    return text;
  }

  void correct(const std::string& name, std::string_view from, std::string_view to) const {
    std::string text = file_bytes(folder_ / name);
    replace_all(text, from, to);
    folder_.write(name, text);
  }

  TempDir folder_;
  FakeModel model_;
};

TEST_F(EarlierOutput, APersonsEntriesStayAndOursFollowTheSource) {
  folder_.write("de.json",
                R"({"g": {"a": "Katze", "a_few": "Katzen", "b": ""}, "old": {"x": "Alt"}})");
  EXPECT_EQ(
      run(R"({ "g": { "a": "cat", "b": "dog" }, "c": "cow", "d": "hen" })", "json", "de.json"),
      R"({ "g": { "a": "Katze", "b": "DOG", "a_few": "Katzen" }, "c": "COW", "d": "HEN", "old": {"x": "Alt"} })");
  EXPECT_THAT(model_.seen, ElementsAre("dog", "cow", "hen"));
  correct("de.json", "COW", "Kuh");
  for (int round = 0; round < 2; ++round) {
    EXPECT_EQ(
        run(R"({ "g": { "a": "cat", "b": "big dog" }, "c": "cow" })", "json", "de.json"),
        R"({ "g": { "a": "Katze", "b": "BIG DOG", "a_few": "Katzen" }, "c": "Kuh", "old": {"x": "Alt"} })");
  }
}

TEST_F(EarlierOutput, ACopyOfTheSourceIsTranslatedAndADamagedFileIsLeft) {
  const std::string source = resources(R"(<string name="a">cat</string>)");
  folder_.write("strings.xml", source);
  EXPECT_THAT(run(source, "android", "strings.xml"), HasSubstr("CAT"));
  folder_.write(
      "strings.xml",
      R"(<resources xmlns:t="urn:t"><string name="a" t:x="1">Katze</string></resources>)");
  EXPECT_THAT(run(source, "android", "strings.xml"), HasSubstr("Katze"));
  folder_.write("strings.xml", "<resources>");
  EXPECT_THAT([&] { run(source, "android", "strings.xml"); },
              IsRefused("strings.xml", "mend or remove"));
}

TEST_F(EarlierOutput, PoEntriesBecomeObsoleteAndComeBack) {
  const std::string cat = "msgid \"cat\"\nmsgstr \"\"\n";
  const std::string dog = "msgid \"dog\"\nmsgstr \"\"\n";
  folder_.write("de.po", "# Checked.\nmsgid \"cat\"\nmsgstr \"Katze\"\n");
  EXPECT_THAT(run(cat + "\n" + dog, "po", "de.po"),
              ::testing::StartsWith("# Checked.\nmsgid \"cat\"\nmsgstr \"Katze\"\n\n# Translated"));
  EXPECT_THAT(
      run(dog, "po", "de.po"),
      ::testing::EndsWith("\"DOG\"\n\n# Checked.\n#~ msgid \"cat\"\n#~ msgstr \"Katze\"\n"));
  EXPECT_EQ(run(cat, "po", "de.po"), "# Checked.\nmsgid \"cat\"\nmsgstr \"Katze\"\n");
}

TEST_F(EarlierOutput, AnXliffTargetHoldsOnlyForItsOwnSource) {
  const auto file = [](const std::string& source) {
    return R"(<xliff version="1.2"><file><body><trans-unit id="a"><source>)" + source +
           "</source></trans-unit></body></file></xliff>";
  };
  run(file("cat"), "xliff", "de.xlf");
  correct("de.xlf", "CAT", "Katze");
  EXPECT_THAT(run(file("cat"), "xliff", "de.xlf"),
              HasSubstr(">Katze</target></trans-unit></body>"));
  for (int round = 0; round < 2; ++round)
    EXPECT_THAT(run(file("dog"), "xliff", "de.xlf"),
                ::testing::ContainsRegex("DOG.*<!--.*Katze.*-->"));
}

TEST_F(EarlierOutput, AnAndroidLocaleGetsOnlyWhatIsTranslated) {
  EXPECT_EQ(
      run(resources(
              R"(<string name="a">cat</string> <string name="u" translatable="false">x</string> <dimen name="d">1dp</dimen> <string-array name="theme_values"><item>dark</item></string-array>)"),
          "android", "values-de/strings.xml"),
      resources(R"(<string name="a">CAT</string>)"));
}

}  // namespace
}  // namespace onmt::testing
