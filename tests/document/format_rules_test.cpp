// What each format's own specification or tool demands of a translated file.

#include <fmt/format.h>

#include "onmt/document/formats/plural_forms.h"
#include "onmt/text/languages.h"
#include "tests/document/support.h"

namespace onmt::testing {
namespace {

using ::testing::Not;

DocumentOptions of_format(const char* format) { return {.src_format = format}; }

std::string po_entry(const std::string& flags, const std::string& text) {
  return fmt::format("{}\nmsgid \"{}\"\nmsgstr \"\"\n", flags, text);
}

std::string po_header(const std::string& lines) {
  return fmt::format("msgid \"\"\nmsgstr \"{}\"\n\n", lines);
}

TEST(PoRules, AFlagProtectsItsLanguagesDirectives) {
  for (const auto& [flags, source, read, written] : std::vector<std::array<std::string, 4>>{
           {"#, c-format", "has %<PRIu64> bytes", "has 37 bytes", "HAS %<PRIu64> BYTES"},
           {"#= c-format", "is % d big", "is 37 big", "IS % d BIG"},
           {"#, java-printf-format", "costs %,d on %tY", "costs 37 on X1", "COSTS %,d ON %tY"},
           {"#, lisp-format", "file ~a has ~d", "file X1 has 37", "FILE ~a HAS ~d"},
           {"#, gcc-internal-format", "%qs in %<main%>", "X1 in X2", "%qs IN %<main%>"},
           {"#, javascript-format", "the %j is", "the X1 is", "THE %j IS"},
           {"#, ruby-format", "has %<count>d mails", "has 37 mails", "HAS %<count>d MAILS"},
           {"#, qt-plural-format", "%Ln of %1", "X1 of X2", "%Ln OF %1"},
           {"#, java-format", "it''s {0}", "it’s X1", "IT''S {0}"}}) {
    FakeModel model;
    EXPECT_THAT(translated(po_entry(flags, source), of_format("po"), model),
                HasSubstr("msgstr \"" + written + "\""));
    EXPECT_THAT(model.seen, ElementsAre(read));
  }
}

TEST(PoRules, WhatTheModelWritesIsNoDirective) {
  const auto written = [](const char* flags, const char* source, const char* reply) {
    return translated(po_entry(flags, source), of_format("po"), saying(reply));
  };
  EXPECT_THAT(written("#, java-format", "The user {0}", "L'utilisateur X1"),
              HasSubstr("L''utilisateur {0}"));
  EXPECT_THAT(written("#= c-format", "%s rose", "X1 +5 %"), HasSubstr("%s +5 %%"));
  EXPECT_THAT(written("#, no-c-format", "it rose", "5 % mehr"), HasSubstr("5 % mehr"));
  EXPECT_THAT(written("#, lisp-format", "~A has ~S", "X2 ist X1"), HasSubstr("\"~A ist ~S"));
}

TEST(PoRules, OnlyAFormThatServesOneAloneMayLackTheNumber) {
  const auto forms = [](const char* language, const std::string& singular) {
    return translated(po_header("Language: \\n") + "#, c-format\nmsgid \"" + singular +
                          "\"\nmsgid_plural \"%d files\"\nmsgstr[0] \"\"\nmsgstr[1] \"\"\n",
                      of_format("po"), FakeModel(), language);
  };
  EXPECT_THAT(forms("de", "one file"), HasSubstr("[0] \"ONE FILE\"\nmsgstr[1] \"%d FILES\""));
  EXPECT_THAT(forms("ru", "one file"), HasSubstr("[0] \"%d FILES\""));
  EXPECT_THAT(forms("ru", "%d file"), HasSubstr("[0] \"%d FILE\""));
  EXPECT_THAT(forms("ja", "one file"), ::testing::EndsWith("msgstr[0] \"%d FILES\"\n"));
  EXPECT_THAT(forms("ar", "one file"), HasSubstr("[0] \"%d FILES\"\nmsgstr[1] \"ONE FILE\""));
}

TEST(PoRules, ATemplateGetsThePluralFormsOfItsLanguage) {
  for (const std::string& language : split_words(
           "ar be bg cs cy de es fr ga gd he hi hr is ja lt lv mk mt pl pt ro ru sl tl uk zh")) {
    const std::optional<PluralForms> forms = PluralForms::of_language(language);
    ASSERT_TRUE(forms) << language;
    const Tokens categories = plural_categories(language).of_number;
    for (int number = 0; number < 130; ++number)
      EXPECT_EQ(forms->form_of(number) == forms->form_of(1), categories[number] == categories[1]);
  }
  EXPECT_EQ(PluralForms("nplurals=9; plural=1+2*n%7-!n;", {}).form_of(5), 1 + 2 * 5 % 7);
  for (const char* rule : {"nplurals=2; plural=n;", "nplurals=2; plural=(n;", "nplurals=2;"})
    EXPECT_THAT([&] { PluralForms(rule, {"x.po", 2}); }, IsRefused("x.po:2", "Plural-Forms"));
}

TEST(PoRules, OnlyAMatchForAnotherTextIsTranslatedAgainAndItIsKeptAsAComment) {
  const std::string fuzzy = "#, fuzzy\nmsgid \"Delete\"\nmsgstr \"Behalten\"\n";
  EXPECT_EQ(translated(fuzzy, of_format("po")), fuzzy);
  const std::string once =
      translated("#, fuzzy\n#| msgid \"\"\n#| \"Keep\"\nmsgid \"Delete\"\nmsgstr \"Behalten\"\n",
                 of_format("po"));
  EXPECT_EQ(
      once,
      "# Translated by machine.\n# The fuzzy match was:\n# msgid \"Keep\"\n# msgstr \"Behalten\"\n"
      "#, fuzzy\nmsgid \"Delete\"\nmsgstr \"DELETE\"\n");
  EXPECT_EQ(translated(once, of_format("po"), saying("other")), once);
  EXPECT_THAT(translated("msgid \"a\"\nmsgid_plural \"b\"\nmsgstr[0] \"ein\"\nmsgstr[1] \"\"\n",
                         of_format("po")),
              HasSubstr("[0] \"ein\"\nmsgstr[1] \"B\""));
}

std::string in_xliff_1(const std::string& unit) {
  return translated(
      "<xliff><file target-language='de'><trans-unit>" + unit + "</trans-unit></file></xliff>",
      of_format("xliff"));
}

ScoredText in_xliff_2(const std::string& unit, FakeModel&& model = FakeModel()) {
  return result_of("<xliff version='2.0' trgLang='de'>" + unit + "</xliff>", of_format("xliff"),
                   model);
}

TEST(XliffRules, WhatSomebodyWroteStaysWhateverItsState) {
  for (const char* target :
       {"<target state='new'>Seite</target>", "<target state='needs-translation'>Seite</target>",
        "<target><x id='1'/></target>"})
    EXPECT_THAT(in_xliff_1(std::string("<source>Page <x id='1'/></source>") + target),
                HasSubstr(target));
  EXPECT_THAT(in_xliff_1("<source>a b</source><target xml:lang='en'>a b</target>"),
              HasSubstr(R"(<target xml:lang="de" state="needs-review-translation">A B<)"));
  EXPECT_THAT(
      in_xliff_1("<source/><seg-source><mrk mtype='seg' mid='1'>Yes.</mrk> <mrk mtype='seg' "
                 "mid='2'>No.</mrk></seg-source><target><mrk mtype='seg' mid='1'>Ja.</mrk> "
                 "<mrk mtype='seg' mid='2'/></target>"),
      HasSubstr("Ja.</mrk> <mrk mtype='seg' mid='2'>NO.</mrk></target>"));
}

TEST(XliffRules, ATargetDeclaresItsSourcesPrefixes) {
  EXPECT_THAT(
      in_xliff_2(
          "<unit><segment><source xmlns:f='u'>a <pc f:g='b'>b</pc></source></segment></unit>")
          .text,
      HasSubstr("<target xmlns:f='u'>A <pc f:g='b'>B</pc></target>"));
}

TEST(XliffRules, MarkersSayWhatIsTranslated) {
  EXPECT_THAT(
      in_xliff_2("<unit><segment><source>press <sm id='m' translate='no'/>one</source></segment>"
                 "<segment><source>two<em startRef='m'/> now</source></segment></unit>")
          .text,
      ::testing::AllOf(HasSubstr("<target>PRESS <sm id='m' translate='no'/>one</target>"),
                       HasSubstr("<target>two<em startRef='m'/> NOW</target>")));
  EXPECT_THAT(
      in_xliff_2("<unit translate='no'><segment><source>acme <mrk id='m' translate='yes'>go</mrk>"
                 " on</source></segment></unit>")
          .text,
      HasSubstr("<target>acme <mrk id='m' translate='yes'>GO</mrk> on</target>"));
  EXPECT_THAT(
      in_xliff_2(
          "<unit><segment state='initial' subState='a:b'><source>a</source></segment></unit>")
          .text,
      HasSubstr("<segment state=\"translated\">"));
}

TEST(XliffRules, CodesThatMayNotBeReorderedAreNot) {
  const ScoredText result = in_xliff_2(
      "<unit><segment><source><pc canReorder='firstNo'>seen</pc> <pc "
      "canReorder='no'>house</pc></source></segment></unit>",
      FakeModel(backwards));
  EXPECT_THAT(result.text,
              HasSubstr("<pc canReorder='firstNo'>HOUSE</pc> <pc canReorder='no'>SEEN</pc>"));
  EXPECT_THAT(kinds_of(result.notices), ElementsAre("lost_span"));
}

// In these pages, "keep" must stay as it is, and "turn" must be translated.
TEST(HtmlRules, TheTreeAndTheAttributesAreTheStandards) {
  std::string fonts;
  for (int count = 0; count < 250; ++count) fonts += "<font size=1>turn<br>";
  for (const std::string& page : Tokens{
           "<table><thead translate=no><tr><th>keep<tbody><tr><td>turn</table>",
           "<table><caption translate=no>keep<tr><td>turn</table>",
           "<p translate=no>keep<footer>turn</footer><p translate=no>keep<nav>turn</nav>",
           ("<select><optgroup translate=no><option value=1>keep<optgroup label=\"turn\">"
            "<option value=2>turn</select>"),
           "<ul><li translate=no>keep<ul><li>keep</ul>keep<li>turn</ul>",
           "<div translate=no><table><td></div>keep</table><p translate=maybe>keep</div>turn",
           "<h1 translate=no>keep</h2>turn", "<head translate=no><title>keep</title><p>turn", fonts,
           "<textarea placeholder=\"turn\">keep</textarea><iframe title=\"turn\"></iframe>",
           "<meta name=Description content=\"turn\"><meta name=robots content=keep>",
           "<input type=submit value=\"turn\">",
           "<input type=submit name=n value=keep><input value=keep>turn",
           "<p>turn <code title=\"turn\">keep</code> turn",
           "<pre translate=yes>turn\n  turn</pre>"}) {
    std::string expected = page;
    replace_all(expected, "turn", "TURN");
    EXPECT_EQ(translated(page, of_format("html")), expected);
  }
}

TEST(HtmlRules, AControlIsPartOfItsSentenceButNotOfItsNeighbour) {
  FakeModel model;
  translated(
      "<p>Click the <button>red button</button> to go.<p>Sure? "
      "<button>Yes</button><button>No</button>",
      of_format("html"), model);
  EXPECT_THAT(model.seen, ElementsAre("Click the red button to go.", "Sure?", "Yes", "No"));
}

TEST(HtmlRules, AnUnknownElementIsPartOfItsSentence) {
  FakeModel model;
  translated("<p>Ask <g id=1>the <o:p>old</o:p> man</g> now<aside>Later</aside>", of_format("html"),
             model);
  EXPECT_THAT(model.seen, ElementsAre("Ask the old man now", "Later"));
}

TEST(HtmlRules, APageSaysItsEncodingAndItsLanguage) {
  const std::string meta = R"(<meta charset="utf-8">)";
  EXPECT_THAT(translated("<!-- <meta charset=utf-8> --><head></head>door", of_format("html"),
                         saying("Tür")),
              HasSubstr("<head>" + meta));
  EXPECT_THAT(translated("<!-- page -->\n<!DOCTYPE html><p>door", of_format("html"), saying("Tür")),
              HasSubstr("html>" + meta));
  EXPECT_THAT(translated("<meta charset=gb2312><p translate=no>\xE9\x46", of_format("html")),
              HasSubstr("镕"));
  EXPECT_THAT(translated("<html lang=en xml:lang=en>a", of_format("html"), FakeModel(), "de"),
              Not(HasSubstr("=en")));
}

std::string as_cues(const Tokens& texts) {
  std::string file;
  for (std::size_t index = 0; index < texts.size(); ++index)
    file += fmt::format("{}\n00:00:{:02},000 --> 00:00:{:02},900\n{}\n\n", index + 1, index, index,
                        texts[index]);
  return file;
}

TEST(SubtitleRules, WithoutPunctuationACueIsASentence) {
  const auto read = [](const Tokens& texts) {
    FakeModel model;
    translated(as_cues(texts), of_format("srt"), model);
    return join(model.seen, "|");
  };
  EXPECT_EQ(read({"you need flour", "do not touch", "wait"}), "you need flour|do not touch|wait");
  EXPECT_EQ(read({"We go", "home. Then we", "eat.", "thanks", "bye"}),
            "We go home.|Then we eat.|thanks|bye");
  EXPECT_EQ(read({"aa", "bb", "cc", "dd,", "ee", "ff."}), "aa|bb|cc|dd,|ee ff.");
}

TEST(SubtitleRules, BlankLinesAreReadAsPlayersReadThem) {
  const std::string clean = as_cues({"A dog.\nA man.", "A girl."});
  std::string without_blank = clean;
  replace_all(without_blank, "\n\n2", "\n2");
  for (const std::string& file : {as_cues({"A dog.\n\nA man.", "A girl."}), without_blank})
    EXPECT_EQ(translated(file, of_format("srt")), upper_cased(clean));
  EXPECT_EQ(translated("1\r\r\n0:0:1,0 --> 0:0:2,0\r\r\nHi.\r\r\n", of_format("srt")),
            "1\r\n0:0:1,0 --> 0:0:2,0\r\nHI.\r\n");
  EXPECT_EQ(translated("WEBVTT\nLanguage: en\n\n00:00.000 --> 00:02.000\nHi.\n \nBye.\n\nNOTE a\n",
                       of_format("vtt"), FakeModel(), "de"),
            "WEBVTT\nLanguage: de\n\n00:00.000 --> 00:02.000\nHI.\nBYE.\n\nNOTE a\n");
}

TEST(PoRules, ASentenceThatIsWrappedByHandIsTranslatedWhole) {
  FakeModel model;
  EXPECT_THAT(
      translated(
          po_entry(
              "",
              R"(This is due to a known issue with the\nTcl binary.\nUsage of this old and slow program\n  add   a file\n)"),
          of_format("po"), model),
      HasSubstr("WITH THE\\n\"\n\"TCL BINARY.\\n\""));
  EXPECT_THAT(model.seen, ElementsAre("This is due to a known issue with the Tcl binary.",
                                      "Usage of this old and slow program", "add", "a file"));
}

TEST(PoRules, ATemplateMayNameItsSourcesLanguage) {
  FakeModel model;
  model.languages = {"en", "de"};
  const std::string catalogue = po_header("Language: en\\n") + po_entry("", "a dog");
  EXPECT_THAT(translated(catalogue, of_format("po"), model), HasSubstr("Language: de"));
  EXPECT_THAT([&] { translated(catalogue + "msgid \"b\"\nmsgstr \"c\"", of_format("po"), model); },
              IsRefused("'en'"));
  EXPECT_THAT(
      translated(
          "<xliff><file "
          "target-language='en'><trans-unit><source>a\nb</source></trans-unit></file></xliff>",
          of_format("xliff"), model),
      ::testing::AllOf(HasSubstr("language=\"de\""), HasSubstr("A\nB")));
}

}  // namespace
}  // namespace onmt::testing
