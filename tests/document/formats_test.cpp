#include "onmt/document/formats/formats.h"

#include "tests/document/support.h"

namespace onmt::testing {
namespace {

std::string sample(const std::string& name) {
  return file_bytes(source_path("tests/fuzz/seeds/document/" + name));
}

DocumentOptions as(std::string_view format) { return {.src_format = std::string(format)}; }

// The text with each of these replaced.
std::string with(std::string text, const std::vector<Sided<std::string>>& changes) {
  for (const auto& [before, after] : changes) {
    EXPECT_THAT(text, HasSubstr(before));
    replace_all(text, before, after);
  }
  return text;
}

TEST(Formats, AnIdentityTranslatorGivesBackTheSameBytes) {
  for (const char* name : {"page.html", "film.srt", "film.vtt"}) {
    for (const std::string& text : {sample(name), "\uFEFF" + with(sample(name), {{"\n", "\r\n"}})})
      EXPECT_EQ(translated(text, as(format_of_file(name)->name), identity()), text);
  }
}

TEST(Formats, HtmlChangesOnlyItsProse) {
  FakeModel model;
  EXPECT_EQ(
      translated(sample("page.html"), as("html"), model, "de"),
      with(sample("page.html"), {{"\"en\"", "\"de\""},
                                 {"A small page", "A SMALL PAGE"},
                                 {"'The &quot;big&quot; title'>Dogs &amp; cats",
                                  "\"THE &quot;BIG&quot; TITLE\">DOGS &amp; CATS"},
                                 {"small dog</b> runs.\n    Type", "SMALL DOG</b> RUNS. TYPE"},
                                 {"now.<br>A cat <img alt=\"A red ball\" src=a.png> sleeps",
                                  "NOW.<br>A CAT <img alt=\"A RED BALL\" src=a.png> SLEEPS"},
                                 {"in a house", "IN A HOUSE"},
                                 {"One child", "ONE CHILD"},
                                 {"A man", "A MAN"},
                                 {"A woman", "A WOMAN"}}));
  EXPECT_THAT(model.seen, ::testing::IsSupersetOf({"Type X1 now.", "A woman"}));
  EXPECT_EQ(model.calls, 1);
}

TEST(Formats, HtmlComesOutAsUtf8AndSaysSo) {
  EXPECT_EQ(translated("<meta charset=latin1><p>caf\xE9", as("html")),
            "<meta charset=UTF-8><p>CAFÉ");
  EXPECT_EQ(translated("<head></head>bear", as("html"), saying("Bär")),
            "<head><meta charset=\"utf-8\"></head>Bär");
  EXPECT_EQ(translated("<img alt=a>", as("html"), saying("\" onload=\"<")),
            "<img alt=\"&quot; onload=&quot;&lt;\">");
}

TEST(Formats, HtmlAsItIsReallyWritten) {
  EXPECT_EQ(translated("<meta charset=iso-8859-1>\x93x\x80", as("html")),
            "<meta charset=UTF-8>“X€");
  EXPECT_EQ(translated("<!doctype html><p>bear", as("html"), saying("Bär")),
            "<!doctype html><meta charset=\"utf-8\"><p>Bär");
  FakeModel model;
  EXPECT_EQ(translated("<p>house<sup>1</sup> of H<sub>2</sub>O<p><b><a>up</a> <a>down</a></b>",
                       as("html"), model),
            "<p>HOUSE<sup>1</sup> OF H<sub>2</sub>O<p><b><a>UP</a> <a>DOWN</a></b>");
  EXPECT_THAT(model.seen, ElementsAre("house of H2O", "up", "down"));
  std::string table = "<table>";
  for (int row = 0; row < 150; ++row) table += "<tr><td><font>a";
  EXPECT_EQ(translated(table, as("html")), with(table, {{">a", ">A"}}));
}

TEST(Formats, PoKeepsFormatStringsSafe) {
  const auto entry = [](const std::string& flag, const std::string& text) {
    return "#, " + flag + "\nmsgid \"" + text + "\"\nmsgstr \"\"";
  };
  EXPECT_THAT(translated(entry("c-format", "is % d big"), as("po")), HasSubstr("IS % d BIG"));
  EXPECT_THAT(translated(entry("sh-format", "is $n big"), as("po")), HasSubstr("IS $n BIG"));
  EXPECT_THAT(
      translated(entry("c-format", "<a href='%s'>drop</a> %d"), as("po"), saying("37 DROP")),
      HasSubstr("msgstr \"<a href='%s'>drop</a> %d"));
}

TEST(Formats, XliffGetsItsTargetsAndStates) {
  const std::string state = R"(<target state="needs-review-translation">)";
  EXPECT_EQ(
      translated(sample("version1.xliff"), as("xliff"), FakeModel(), "de"),
      with(sample("version1.xliff"),
           {{"\"plaintext\"", R"("plaintext" target-language="de")"},
            {"run.</source>", "run.</source>\n      " + state +
                                  R"(A <g id="1">SMALL</g> DOG &amp; <x id="2"/> RUN.</target>)"},
            {"<target state=\"new\"/>", state + "A MAN.</target>"}}));
  EXPECT_EQ(
      translated(sample("version2.xliff"), as("xliff"), identity(), "de"),
      with(sample("version2.xliff"),
           {{"\"en\"", R"("en" trgLang="de")"},
            {"<segment>", "<segment state=\"translated\">"},
            {"dog.</source>", R"(dog.</source><target>A <pc id="1">small</pc> dog.</target>)"}}));
}

TEST(Formats, PoGetsFuzzyTranslationsInEachPluralForm) {
  EXPECT_EQ(
      translated(sample("messages.po"), as("po")),
      with(sample("messages.po"),
           {{"#. A comment", "# Translated by machine.\n#. A comment"},
            {"msgctxt", "#, fuzzy\nmsgctxt"},
            {"cat.\\n\"\nmsgstr \"\"",
             "cat.\\n\"\nmsgstr \"\"\n\"A \\\"SMALL\\\" <b>DOG</b>.\\n\"\n\"A CAT.\\n\""},
            {"#, c-format", "# Translated by machine.\n#, fuzzy, c-format"},
            {"[0] \"\"\nmsgstr[1] \"\"",
             "[0] \"%d DOG IN %s\"\nmsgstr[1] \"%d DOGS IN %s\"\nmsgstr[2] \"%d DOGS IN %s\""}}));
  EXPECT_THAT(
      translated("#, c-format\nmsgid \"%d percent\"\nmsgstr \"\"", as("po"), saying("37 %")),
      HasSubstr("msgstr \"%d %%\""));
}

TEST(Formats, ASentenceThatSpansCuesIsTranslatedWhole) {
  FakeModel model;
  EXPECT_EQ(translated(sample("film.srt"), as("srt"), model),
            with(upper_cased(sample("film.srt")), {{"AN8", "an8"}, {"I>", "i>"}, {"B>", "b>"}}));
  EXPECT_THAT(model.seen, ElementsAre("A small dog runs over the green grass to a man.",
                                      "A cat sleeps.", "A child?", "A woman."));
  EXPECT_EQ(translated(sample("film.vtt"), as("vtt"), saying("Hund & Katze laufen --> weg.")),
            with(sample("film.vtt"), {{"A dog &amp; a cat", "Hund &amp; Katze"},
                                      {"run on the grass.", "laufen --&gt; weg."}}));
}

TEST(Formats, ATargetOfEmptyTagsAndACueThatStartsWithASpaceAreTranslated) {
  EXPECT_THAT(
      translated(
          "<xliff><trans-unit><source><g>a</g></source><target><g/></target></trans-unit></xliff>",
          as("xliff")),
      HasSubstr("<g>A</g></target>"));
  EXPECT_THAT(translated("WEBVTT\n\n00:01.000 --> 00:02.000\n \na dog\n", as("vtt")),
              HasSubstr("\nA DOG\n"));
}

TEST(Formats, NoCueIsLeftEmpty) {
  const std::string cues = "1\n0:0:1,0 --> 0:0:2,0\nA dog\nand a\n\n2\n0:0:2,0 --> 0:0:3,0\ncat.\n";
  EXPECT_EQ(translated(cues, as("srt"), saying("Tiere")),
            with(cues, {{"A dog\nand a", "Tiere"}, {"cat.", "Tiere"}}));
}

TEST(Formats, AreChosenByTheFilesName) {
  const auto chosen = [](const char* path, DocumentOptions options = {}) {
    options.choose_format(path);
    return options.src_format;
  };
  EXPECT_EQ(chosen("x.PO"), "po");
  EXPECT_EQ(chosen("film.en.srt.gz"), "srt");
  for (const char* path : {"x.txt", "news.en", "-", "site.html/notes"})
    EXPECT_EQ(chosen(path), "lines");
  EXPECT_EQ(chosen("x.po", {.verbatim = true}), "lines");
  EXPECT_EQ(chosen("x.docx", as("lines")), "lines");
  EXPECT_THAT([&] { chosen("x.doc"); }, IsRefused("x.doc", "-src_format lines"));
}

TEST(Formats, AnElementWithoutLettersKeepsItsContent) {
  FakeModel model(backwards);
  EXPECT_EQ(
      translated("<p><span>✓</span> all sent<p>go on <i aria-hidden=true>→</i>", as("html"), model),
      "<p><span>✓</span> SENT ALL<p>ON GO <i aria-hidden=true>→</i>");
  EXPECT_THAT(model.seen, ElementsAre("all sent", "go on"));

  FakeModel footnotes;
  const std::string marks = "<sup><a>[7]</a></sup><sup><a>[8]</a></sup>";
  EXPECT_EQ(translated("<p>Built in 1975." + marks + " It stands.", as("html"), footnotes),
            "<p>BUILT IN 1975." + marks + " IT STANDS.");
  EXPECT_THAT(footnotes.seen, ElementsAre("Built in 1975.", "It stands."));
}

TEST(Formats, HtmlKeepsWhatAServerOrAFormReads) {
  EXPECT_EQ(translated("<p>Hello <?php echo $user->name; ?>, {name}.", as("html")),
            "<p>HELLO <?php echo $user->name; ?>, {name}.");
  EXPECT_EQ(translated("<select><option>Small<option value=2>Big</select>", as("html")),
            "<select><option value=\"Small\">SMALL<option value=2>BIG</select>");
}

TEST(Formats, AnAcceleratorGoesRoundTheModel) {
  const auto filled = [](const std::string& label, const std::string& reply,
                         const std::string& other = "") {
    FakeModel model = saying(reply);
    const std::string catalogue = translated(
        "msgid \"" + label + "\"\nmsgstr \"\"\n\nmsgid \"" + other + "1\"\nmsgstr \"1\"\n",
        as("po"), model);
    static const Regex kFirst(R"re(msgstr "(.*)")re");
    return model.seen.at(0) + " | " + std::string(kFirst.find(catalogue).at(1).of(catalogue));
  };
  EXPECT_EQ(filled("Se&ttings", "Einstellungen"), "Settings | Eins&tellungen");
  EXPECT_EQ(filled("&Open", "Laden"), "Open | &Laden");
  EXPECT_EQ(filled("&Help", "帮助"), "Help | 帮助(&H)");
  EXPECT_EQ(filled("AT&T & me", "AT&T & ich"), "AT&T & me | AT&T & ich");
  EXPECT_EQ(filled("Se_ttings", "Einstellungen", "_Open"), "Settings | Eins_tellungen");
  EXPECT_EQ(filled("Set user_name", "X1 setzen"), "Set X1 | user_name setzen");
}

TEST(Formats, AProgramsHelpKeepsItsColumnsAndFlags) {
  EXPECT_THAT(translated(R"(msgid "  -a, --all      show all\tsizes\n")"
                         "\nmsgstr \"\"",
                         as("po")),
              HasSubstr(R"(msgstr "  -a, --all      SHOW ALL\tSIZES\n")"));
}

TEST(Formats, MarkupThatXliffHoldsAsTextStaysMarkup) {
  for (const char* source :
       {"<![CDATA[a <a href='/x'>b</a> {{name}}]]>", "a &lt;a href='/x'&gt;b&lt;/a&gt; {{name}}"}) {
    EXPECT_THAT(translated("<xliff><trans-unit><source>" + std::string(source) +
                               "</source></trans-unit></xliff>",
                           as("xliff")),
                HasSubstr(">A &lt;a href='/x'&gt;B&lt;/a&gt; {{name}}</target>"));
  }
}

TEST(Formats, AFileForAnotherLanguageIsRefused) {
  const auto into = [](const std::string& named, const std::string& language) {
    return translated("<xliff><file target-language='" + named +
                          "'><trans-unit><source>a</source></trans-unit></file></xliff>",
                      as("xliff"), FakeModel(), language);
  };
  EXPECT_THAT(into("de-AT", "de"), HasSubstr(">A<"));
  EXPECT_THAT([&] { into("zh-TW", "zh"); }, IsRefused("in:1", "zh-TW"));
  EXPECT_THAT([&] { into("sr-Latn", "sr"); }, IsRefused("in:1", "sr-Latn"));
}

TEST(Formats, AMalformedFileIsRefusedWithItsLine) {
  const auto refuses = [](const char* format, const std::string& text, const char* line,
                          const char* cause) {
    EXPECT_THAT([&] { translated(text, as(format)); }, IsRefused(line, cause)) << text;
  };
  std::string deep;
  for (int depth = 0; depth < 300; ++depth) deep += "<div>";
  refuses("html", "\n" + deep, "in:2", "nested over 200");
  refuses("xliff", "<xliff>\n" + deep, "in:2", "nested over 200");
  refuses("html", "<p>\nA <a href=\"x>dog", "in:2", "never ends");
  refuses("html", "<p>\n\xE4", "in:2", "UTF-8");
  refuses("xliff", "<xliff>\n<a></b></xliff>", "in:2", "mismatch");
  refuses("xliff", "<!DOCTYPE x [\n<!ENTITY a SYSTEM 'a.txt'>]><xliff>&a;</xliff>", "in:2",
          "entity 'a'");
  refuses("xliff", "<!DOCTYPE x SYSTEM 'x.dtd'>\n<xliff>&a;</xliff>", "in:2", "'a'");
  refuses("xliff", sample("version2.xliff"), "in:1", "-tgt_lang");
  refuses("po", "msgid \"a\"\nmsgstr \"b\n", "in:2", "double quotes");
  refuses("po", "\nmsgid \"a\"\n", "in:2", "msgstr");
  refuses("srt", "1\n00:00:01 -> 00:00:02\nHi\n", "in:2", "timing");
  refuses("srt", "1\n0:0:1,0 --> 0:0:2,0\nHi\n\n2\n0:0:2,0 -> 0:0:3,0\n", "in:6", "timing");
  refuses("vtt", sample("film.srt"), "in:1", "WEBVTT");
}

}  // namespace
}  // namespace onmt::testing
