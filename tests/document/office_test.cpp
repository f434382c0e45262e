#include <fmt/format.h>
#include "onmt/formats/zip_edit.h"
#include "onmt/formats/zip_writer.h"
#include "tests/document/support.h"

namespace onmt::testing {
namespace {

std::string archive_of(const std::map<std::string, std::string>& entries) {
  const TempDir folder;
  ZipWriter writer(folder / "zip");
  for (const auto& [name, bytes] : entries) writer.add(name, bytes);
  writer.commit();
  return file_bytes(folder / "zip");
}

// What becomes of the content of one part's root.
std::string office_part(const char* format, const std::string& content, FakeModel& model) {
  const std::string name = format == std::string("odt")    ? "content.xml"
                           : format == std::string("docx") ? "word/document.xml"
                                                           : "ppt/slides/slide1.xml";
  const std::string start = R"(<r xmlns:w="w:" xmlns:a="a:" xmlns:text="t:" xmlns:style="s:">)";
  const std::string archive =
      translated(archive_of({{name, start + content + "</r>"}, {"ppt/presentation.xml", "kept"}}),
                 {.src_format = format}, model);
  std::map<std::string_view, std::string> parts;
  for (const ZipEntry& entry : zip_entries(archive)) parts[entry.name] = unpacked(entry);
  EXPECT_EQ(parts["ppt/presentation.xml"], "kept");
  return parts[name].substr(start.size(), parts[name].size() - start.size() - 4);
}

std::string word_run(const char* text, const char* format = "") {
  return fmt::format(R"(<w:r>{}<w:t xml:space="preserve">{}</w:t></w:r>)", format, text);
}

TEST(Docx, RunsThatCutAWordAreJoinedAndFormatsFollowTheirWords) {
  const char* bold = "<w:rPr><w:b/></w:rPr>";
  FakeModel model(backwards);
  EXPECT_EQ(office_part("docx",
                        "<w:p><w:pPr/>" + word_run("sm", bold) + "<w:proofErr/>" +
                            word_run("all", "<w:rPr><w:b/><w:noProof/></w:rPr>") +
                            word_run(" red ho") + word_run("use") + "</w:p>",
                        model),
            "<w:p><w:pPr/>" + word_run("HOUSE RED ") + word_run("SMALL", bold) + "</w:p>");
  EXPECT_THAT(model.seen, ElementsAre("small red house"));
}

TEST(Docx, LinksNotesFieldsAndTextBoxesSurvive) {
  const auto paragraph = [](const char* see, const char* link, const char* page, const char* box) {
    return "<w:p>" + word_run(see) + R"(<w:hyperlink w:anchor="a">)" +
           word_run(link, "<w:rPr><w:u/></w:rPr>") +
           R"(</w:hyperlink><w:r><w:footnoteReference w:id="1"/></w:r>)" + word_run(page) +
           R"(<w:r><w:fldChar w:fldCharType="begin"/></w:r><w:r><w:instrText>PAGE</w:instrText></w:r><w:r><w:fldChar w:fldCharType="separate"/></w:r>)" +
           word_run("iv") + R"(<w:r><w:fldChar w:fldCharType="end"/></w:r><w:r><w:drawing><w:p>)" +
           word_run(box) + "</w:p></w:drawing></w:r></w:p>";
  };
  FakeModel model;
  EXPECT_EQ(office_part("docx", paragraph("See ", "this", " on page ", "A box"), model),
            paragraph("SEE ", "THIS", " ON PAGE ", "A BOX"));
}

TEST(Pptx, TheLanguageChangesWithTheText) {
  FakeModel model;
  model.languages = {"en", "de"};
  EXPECT_EQ(
      office_part(
          "pptx",
          R"(<a:p><a:r><a:rPr lang="en-GB"/><a:t>A c</a:t></a:r><a:r><a:rPr lang="en-GB" err="1"/><a:t>a</a:t></a:r><a:r><a:rPr lang="en-GB"/><a:t>t &amp; I</a:t></a:r><a:br/><a:endParaRPr/></a:p>)",
          model),
      R"(<a:p><a:r><a:rPr lang="de-DE"/><a:t>A CAT &amp; I</a:t></a:r><a:br/><a:endParaRPr/></a:p>)");
}

TEST(Odt, SpansFollowTheirWordsAndNotesAreTranslatedApart) {
  FakeModel model(backwards);
  EXPECT_EQ(
      office_part(
          "odt",
          R"(<text:p><text:span text:style-name="B">sm</text:span><text:span text:style-name="B">all</text:span><text:s/>house</text:p><text:h>Title<text:note><text:note-body><text:p>a note</text:p></text:note-body></text:note></text:h>)",
          model),
      R"(<text:p>HOUSE <text:span text:style-name="B">SMALL</text:span></text:p><text:h>TITLE<text:note><text:note-body><text:p>NOTE A</text:p></text:note-body></text:note></text:h>)");
}

TEST(Office, WhatIsNoSuchArchiveOrUnpacksTooFarIsRefused) {
  const DocumentOptions docx{.src_format = "docx"};
  EXPECT_THAT([&] { translated("text", docx); }, IsRefused("in", "not a Word document"));
  EXPECT_THAT([&] { translated(archive_of({{"content.xml", ""}}), docx); },
              IsRefused("not a Word document"));
  std::string archive = with_entries_replaced(archive_of({{"word/document.xml", "<a/>"}}), {});
  const std::size_t entry = archive.find("PK\1\2");
  archive[entry + 10] = 8;     // Deflated,
  archive[entry + 27] = 0x40;  // from 1 GiB.
  EXPECT_THAT([&] { translated(archive, docx); }, IsRefused("in", "at most 256 MiB"));
}

TEST(Docx, CodeStaysAndPicturesAreDescribed) {
  const std::string code =
      R"(<w:p><w:pPr><w:pStyle w:val="SourceCode"/></w:pPr>)" + word_run("import sys") +
      "</w:p><w:p>" + word_run("return a", R"(<w:rPr><w:rFonts w:ascii="Consolas"/></w:rPr>)") +
      "</w:p>";
  FakeModel model;
  EXPECT_EQ(office_part("docx", code + R"(<w:docPr descr="A cat"/>)", model),
            code + R"(<w:docPr descr="A CAT"/>)");
}

TEST(Docx, AFullStopInAnotherFormatIsStillRead) {
  FakeModel model;
  office_part("docx",
              "<w:p>" + word_run("A cat") + word_run(".", "<w:rPr><w:b/></w:rPr>") + "</w:p>",
              model);
  EXPECT_THAT(model.seen, ElementsAre("A cat."));
}

}  // namespace
}  // namespace onmt::testing
