#include "onmt/document/formats/office.h"

#include <fmt/format.h>
#include "onmt/document/formats/formats.h"
#include "onmt/formats/bytes.h"
#include "onmt/formats/zip_edit.h"

namespace onmt {
namespace {

struct OfficeKind {
  const char* name;
  const char* telltale;  // A pattern for an entry that it always has.
  const char* parts;     // Likewise, for those with text.
  void (*read_part)(Document&, const MarkupNode&);
};

std::size_t sum_of_sizes(std::span<const ZipEntry> entries, std::string_view suffix) {
  std::size_t sum = 0;
  for (const ZipEntry& entry : entries) {
    if (entry.name.ends_with(suffix))
      sum += std::min<std::uint64_t>(entry.size, kMostUnpackedBytes + 1);
  }
  return sum;
}

std::vector<ZipEntry> checked_entries(std::string_view bytes, const OfficeKind& kind) {
  constexpr std::size_t kMostEntries = 0xFFFE;
  if (!is_zip(bytes))
    throw InputError(
        fmt::format("this is not {}, or it has a password; save it as one, without", kind.name));
  std::vector<ZipEntry> entries = zip_entries(bytes);
  if (sum_of_sizes(entries, "") > kMostUnpackedBytes ||
      sum_of_sizes(entries, ".xml") > kMaxDocumentBytes || entries.size() > kMostEntries) {
    throw InputError(
        fmt::format("an archive may unpack to at most {} MiB, with {} MiB of XML, in {} entries",
                    kMostUnpackedBytes >> 20, kMaxDocumentBytes >> 20, kMostEntries));
  }
  const Regex telltale(kind.telltale);
  if (std::ranges::none_of(entries,
                           [&](const ZipEntry& entry) { return telltale.occurs_in(entry.name); }))
    throw InputError(fmt::format("this zip archive is not {}", kind.name));
  for (const ZipEntry& entry : entries) {
    if (entry.is_encrypted || (entry.name == "META-INF/manifest.xml" &&
                               unpacked(entry).find("encryption-data") != std::string::npos))
      throw InputError("it has a password; save it without");
  }
  return entries;
}

void read_office(Document& document, const OfficeKind& kind) {
  const std::string name = document.location(0).file;
  const Regex has_text(kind.parts);
  std::map<std::string, Document::Content> parts;
  for (const ZipEntry& entry :
       naming_file(name, [&] { return checked_entries(document.text(), kind); })) {
    if (!has_text.occurs_in(entry.name) || entry.size == 0 ||
        parts.contains(std::string(entry.name)))
      continue;
    Document part({fmt::format("{}: {}", name, entry.name)},
                  naming_file(name, [&] { return unpacked(entry); }));
    part.treatment = document.treatment;
    kind.read_part(part, read_xml(part));
    parts.emplace(entry.name, document.embed(std::move(part)));
  }
  document.number_passages();
  const TextRange all{0, document.text().size()};
  document.edit(all, [all, parts = std::move(parts)](const Document::Writer& writer) {
    std::map<std::string, std::string, std::less<>> written;
    for (const auto& [entry, content] : parts) written.emplace(entry, content(writer));
    return with_entries_replaced(writer.raw(all), written);
  });
}

}  // namespace

bool is_style_of_code(std::string_view name) {
  static const Regex kCode(
      R"((?i:verbatim|preformatted|source_20_text|consolas|menlo|monaco)|(?<![a-zA-Z])code|Code|Mono(?![a-z]))");
  return kCode.occurs_in(name);
}

std::size_t unpacked_xml_bytes(std::string_view archive) {
  try {
    return sum_of_sizes(zip_entries(archive), ".xml");
  } catch (const InputError&) {
    return 0;
  }
}

// The styles have no text, but they name the language that is checked for spelling.
void read_docx(Document& document) {
  read_office(
      document,
      {"a Word document (.docx)", R"(^word/document\d*\.xml$)",
       R"(^word/(?:document|header|footer|footnotes|endnotes|comments|styles|charts/chart|diagrams/(?:data|drawing))\d*\.xml$)",
       read_ooxml_part});
}

void read_pptx(Document& document) {
  read_office(
      document,
      {"a PowerPoint presentation (.pptx)", R"(^ppt/presentation\.xml$)",
       R"(^ppt/(?:slides/[^/]+|notesSlides/[^/]+|comments/[^/]+|(?:charts/chart|diagrams/(?:data|drawing))\d*)\.xml$)",
       read_ooxml_part});
}

void read_odt(Document& document) {
  read_office(document, {"an OpenDocument text (.odt)", R"(^(?:content\.xml|encrypted-package)$)",
                         R"(^(?:[^/]+/)?(?:content|styles)\.xml$)", read_opendocument_part});
}

}  // namespace onmt
