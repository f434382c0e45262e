#pragma once

#include "onmt/document/formats/markup_tree.h"

// Office documents, which are zip archives of XML.
namespace onmt {

inline constexpr std::size_t kMostUnpackedBytes = 256 << 20;

// By the archive's own directory. 0 if that is damaged.
std::size_t unpacked_xml_bytes(std::string_view archive);

// By its name, or by that of its font.
bool is_style_of_code(std::string_view name);

// Each reads one part, of which `root` is the root element.
void read_ooxml_part(Document& part, const MarkupNode& root);
void read_opendocument_part(Document& part, const MarkupNode& root);

}  // namespace onmt
