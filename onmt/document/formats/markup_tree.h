#pragma once

#include "onmt/base/xml_reader.h"
#include "onmt/document/document.h"

namespace onmt {

inline constexpr std::size_t kMostNodes = 2'000'000;

// A part of an XML or HTML document, which knows its bytes.
struct MarkupNode {
  enum class Kind { element, text, other };  // Others are comments, and end tags that end nothing.

  // Empty if it has none.
  std::string_view attribute(std::string_view wanted) const;
  const MarkupNode* child(std::string_view wanted) const;
  std::string all_text() const;

  TextRange start_tag() const { return {range.begin, content.begin}; }
  TextRange end_tag() const { return {content.end, range.end}; }  // Empty if it has none.

  Kind kind = Kind::element;
  std::string name;
  std::string text;  // Decoded.
  Attributes attributes;
  TextRange range;
  TextRange content;
  std::vector<MarkupNode> children;
};

// Each returns a nameless element that holds the whole document. XML's comments are left out, and
// only its elements have ranges.
MarkupNode parse_xml(const Document& document);
MarkupNode parse_html(const Document& document);

// Decodes the document as it declares, and parses it. Throws InputError for another root element.
MarkupNode read_xml(Document& document, std::string_view root = {});

// An element's name as it is written, with any prefix.
std::string written_name(const Document& document, const MarkupNode& element);

// Has the root of `document` declare each prefix that the root of `other` does.
void adopt_namespaces(Document& document, const Document& other);

struct WrittenAttribute {
  std::string name;  // In small letters.
  TextRange whole;   // With the space before it.
  TextRange value;   // With its quotes.
};
std::vector<WrittenAttribute> written_attributes(const Document& document,
                                                 const MarkupNode& element);

// The edit that gives a start tag's attribute a value, with its quotes. It adds one that is
// missing.
void edit_attribute(Document& document, const MarkupNode& element, std::string_view name,
                    const Document::Rewrite& value);
void set_attribute(Document& document, const MarkupNode& element, std::string_view name,
                   const std::string& value);
void remove_attribute(Document& document, const MarkupNode& element, std::string_view name);

// Each adds a passage for text without markup, if that has a letter.
void translate_attribute(Document& document, const MarkupNode& element, std::string_view name);
void translate_content(Document& document, const MarkupNode& element);

// Each run of white space becomes one space, also across tags.
void collapse_white_space(Passage& passage);

}  // namespace onmt
