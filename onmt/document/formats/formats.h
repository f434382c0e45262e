#pragma once

#include "onmt/base/text_source.h"
#include "onmt/document/document.h"
#include "onmt/document/formats/catalogue.h"
#include "onmt/document/formats/tags.h"

// Each reader finds a document's passages, and says how to write their translations. It throws
// InputError, with the line, for a malformed file.
namespace onmt {

void read_whole_text(Document& document);  // All of it is one passage.

void read_lines(Document& document);  // Each line is one.
void read_tagged_text(Document& document, const std::optional<TagRoles>& roles);
void read_wrapped_text(Document& document);
void read_markdown(Document& document);
void read_html(Document& document);
void read_json(Document& document);
void read_android(Document& document);
void read_csv(Document& document);
void read_tsv(Document& document);
void read_docx(Document& document);
void read_pptx(Document& document);
void read_odt(Document& document);
void read_xliff(Document& document);
void read_po(Document& document);
void read_srt(Document& document);
void read_vtt(Document& document);

// A kind of file. To add one, write its reader and its row in formats.cpp.
struct FileFormat {
  std::string_view name;
  void (*read)(Document&);
  std::vector<std::string_view> extensions;
  std::vector<SpanKind> protects = {};
  const Catalogue* catalogue = nullptr;  // If it has entries by keys.
  std::string_view part_marks =
      {};                       // Besides line ends and tags, each may start a node of its tree.
  const char* paths = nullptr;  // A pattern that they must match, if the extension says too little.
};

std::span<const FileFormat> file_formats();

// Null if there is none.
const FileFormat* format_named(std::string_view name);
const FileFormat* format_of_file(std::string_view path);

bool is_archive(std::string_view format);

// What to call a structured kind of file that has no reader; empty for any other.
std::string_view unsupported_kind_of_file(std::string_view path);

// All of a file in this format, for TextTranslator::read.
std::string read_document(TextSource& source, std::string_view format);

}  // namespace onmt
