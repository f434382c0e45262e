#include "onmt/document/formats/formats.h"

#include <map>

#include "onmt/document/formats/tags.h"
#include "onmt/text/unicode.h"

namespace onmt {
namespace {

void add_passage(Document& document, TextRange range, Passage fragments,
                 Document::Writer::Escape escape) {
  const std::size_t passage = document.add(std::move(fragments), range.begin);
  if (!std::ranges::any_of(document.passages()[passage].fragments, &Fragment::is_text)) return;
  document.edit(range, [=, escape = std::move(escape)](const Document::Writer& writer) {
    return writer.write(writer.translation(passage), escape);
  });
}

// A line that shows nothing gives nothing, but for the tabs of an empty row.
void add_plain_passage(Document& document, TextRange range) {
  const std::string_view text = range.of(document.text());
  if (is_invisible(text)) {
    return document.edit(
        range, std::string(document.treatment.guards ? std::ranges::count(text, '\t') : 0, '\t'));
  }
  add_passage(document, range, {Fragment::of_text(std::string(text))},
              [](const Fragment& fragment) { return fragment.text; });
}

// In small letters, and without that of a compression.
std::string extension_of(std::string_view path) {
  static const Regex kExtension(R"((?i)(\.\w+?)(?:\.(?:gz|bz2|xz|zst|lz4))?$)");
  const std::vector<TextRange> groups = kExtension.find(path);
  return groups.empty() ? "" : case_folded(groups[1].of(path));
}

}  // namespace

void read_whole_text(Document& document) {
  add_plain_passage(document, {0, document.text().size()});
}

void read_lines(Document& document) {
  for (const TextRange& line : document.lines()) add_plain_passage(document, line);
}

void read_tagged_text(Document& document, const std::optional<TagRoles>& roles) {
  const TextRange all{0, document.text().size()};
  static const Regex kTagOrDeclaration(
      R"((?s)<!\[CDATA\[.*?\]\]>|<\?.*?\?>|<!(?i:doctype)[^<>\[]*+(?:\[.*?\]\s*)?>|)" +
      std::string(kMarkupTag));
  Passage fragments = split_at_tags(document.text(), all, kTagOrDeclaration,
                                    roles ? TagNames::own : TagNames::html);
  if (roles) fragments = roles->applied_to(fragments, document.text());
  decode_references(fragments);
  for (Fragment& fragment : fragments) {
    constexpr std::string_view kStart = "<![CDATA[";
    if (const std::string_view markup = fragment.markup.of(document.text());
        markup.starts_with(kStart))
      fragment = Fragment::of_text(
          std::string(markup.substr(kStart.size(), markup.rfind("]]>") - kStart.size())));
  }
  add_passage(document, all, std::move(fragments), escape_text);
}

std::span<const FileFormat> file_formats() {
  static const std::vector kInMessages{SpanKind::printf, SpanKind::braces};
  static const std::vector<FileFormat> kFormats{
      {"text", read_wrapped_text, {}},
      {.name = "markdown",
       .read = read_markdown,
       .extensions = {".md", ".markdown"},
       .part_marks = "*_`[|~>&\\"},
      {"html", read_html, {".html", ".htm", ".xhtml"}},
      {"docx", read_docx, {".docx"}},
      {"pptx", read_pptx, {".pptx"}},
      {"odt", read_odt, {".odt"}},
      {.name = "csv", .read = read_csv, .extensions = {".csv"}, .part_marks = ",;\t|"},
      {.name = "tsv", .read = read_tsv, .extensions = {".tsv"}, .part_marks = "\t"},
      {"xliff", read_xliff, {".xliff", ".xlf"}, {}, &kXliffCatalogue},
      {"po", read_po, {".po", ".pot"}, kInMessages, &kPoCatalogue},
      {"json", read_json, {".json", ".arb"}, kInMessages, &kJsonCatalogue, ",[{"},
      {"android",
       read_android,
       {".xml"},
       kInMessages,
       &kAndroidCatalogue,
       "",
       R"((?i)(?:^|/)values[^/]*/[^/]+$|(?:string|array|plural)s[^/]*$)"},
      {"srt", read_srt, {".srt"}},
      {"vtt", read_vtt, {".vtt"}}};
  return kFormats;
}

const FileFormat* format_named(std::string_view name) {
  const auto found = std::ranges::find(file_formats(), name, &FileFormat::name);
  return found == file_formats().end() ? nullptr : &*found;
}

const FileFormat* format_of_file(std::string_view path) {
  const std::string extension = extension_of(path);
  for (const FileFormat& format : file_formats()) {
    if (std::ranges::count(format.extensions, extension) > 0 &&
        (format.paths == nullptr || Regex(format.paths).occurs_in(path)))
      return &format;
  }
  return nullptr;
}

bool is_archive(std::string_view format) {
  return format == "docx" || format == "pptx" || format == "odt";
}

std::string_view unsupported_kind_of_file(std::string_view path) {
  static const std::map<std::string_view, std::string_view> kKinds{
      {".ass", "a SubStation script"},
      {".doc", "an old Word document"},
      {".epub", "an e-book"},
      {".jsonl", "JSON Lines"},
      {".odp", "a presentation"},
      {".ods", "a spreadsheet"},
      {".pdf", "a PDF"},
      {".ppt", "an old presentation"},
      {".properties", "a Java resource"},
      {".resx", "a .NET resource"},
      {".rst", "reStructuredText"},
      {".rtf", "rich text"},
      {".sgm", "SGML"},
      {".strings", "an Apple resource"},
      {".tbx", "a termbase"},
      {".tex", "TeX"},
      {".tmx", "a translation memory"},
      {".toml", "TOML"},
      {".xlsx", "a spreadsheet"},
      {".xml", "XML"},
      {".yaml", "YAML"},
      {".yml", "YAML"}};
  const auto found = kKinds.find(extension_of(path));
  return found == kKinds.end() || format_of_file(path) != nullptr ? std::string_view()
                                                                  : found->second;
}

std::string read_document(TextSource& source, std::string_view format) {
  source.takes_zip = is_archive(format);
  std::string bytes;
  while (!source.ended() && bytes.size() <= kMaxDocumentBytes) source.read_some(bytes);
  if (source.mark_size() > 0) bytes.insert(0, "\uFEFF");  // It may be all that says UTF-8.
  return bytes;
}

}  // namespace onmt
