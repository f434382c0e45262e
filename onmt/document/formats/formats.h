#pragma once

#include "onmt/document/document.h"

// Each reader finds a document's passages, and says how to write their translations. It throws
// InputError, with the line, for a malformed file.
namespace onmt {

void read_whole_text(Document& document);   // All of it is one passage.
void read_tagged_text(Document& document);  // Likewise, with XML or HTML tags in it.
void read_lines(Document& document);        // Each line is one.
void read_html(Document& document);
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
};

std::span<const FileFormat> file_formats();

// Null if there is none.
const FileFormat* format_named(std::string_view name);
const FileFormat* format_of_file(std::string_view path);

// What to call a structured kind of file that has no reader; empty for any other.
std::string_view unsupported_kind_of_file(std::string_view path);

}  // namespace onmt
