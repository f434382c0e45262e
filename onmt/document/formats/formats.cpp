#include "onmt/document/formats/formats.h"

#include "onmt/document/formats/tags.h"
#include "onmt/document/unicode.h"

namespace onmt {
namespace {

void add_whole(Document& document, Passage fragments, Document::Writer::Escape escape) {
  const std::size_t passage = document.add(std::move(fragments), 0);
  if (!std::ranges::any_of(document.passages()[passage].fragments, &Fragment::is_text)) return;
  document.edit({0, document.text().size()},
                [=, escape = std::move(escape)](const Document::Writer& writer) {
                  return writer.write(writer.translation(passage), escape);
                });
}

}  // namespace

void read_plain_text(Document& document) {
  add_whole(document, {Fragment::of_text(document.text())},
            [](const Fragment& fragment) { return fragment.text; });
}

void read_tagged_text(Document& document) {
  const TextRange all{0, document.text().size()};
  Passage fragments = split_at_tags(document.text(), all, markup_tag(), document.location(0));
  decode_references(fragments);
  add_whole(document, std::move(fragments), escape_text);
}

std::span<const FileFormat> file_formats() {
  static const std::vector<FileFormat> kFormats{
      {"html", read_html, {".html", ".htm"}},
      {"xliff", read_xliff, {".xliff", ".xlf"}},
      {"po", read_po, {".po", ".pot"}, {SpanKind::printf, SpanKind::braces}},
      {"srt", read_srt, {".srt"}},
      {"vtt", read_vtt, {".vtt"}}};
  return kFormats;
}

const FileFormat* format_named(std::string_view name) {
  const auto found = std::ranges::find(file_formats(), name, &FileFormat::name);
  return found == file_formats().end() ? nullptr : &*found;
}

const FileFormat* format_of_file(std::string_view path) {
  const std::string extension = case_folded(path.substr(std::min(path.rfind('.'), path.size())));
  for (const FileFormat& format : file_formats()) {
    if (std::ranges::count(format.extensions, extension) > 0) return &format;
  }
  return nullptr;
}

}  // namespace onmt
