#pragma once

#include <exception>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "onmt/base/error.h"

struct _xmlParserCtxt;  // NOLINT(bugprone-reserved-identifier): libxml2's name.

namespace onmt {

inline constexpr int kMostNestedElements = 200;

// Names keep their prefix, as in xml:lang. Values have their references decoded.
using Attributes = std::map<std::string, std::string, std::less<>>;

// Whether this XLIFF or TMX element holds the original file's markup, and no text.
constexpr bool holds_native_code(std::string_view name) {
  return name == "ph" || name == "bpt" || name == "ept" || name == "it" || name == "ut";
}

// How many bytes of UTF-8 libxml2 has read.
std::size_t parser_offset(_xmlParserCtxt* parser);

// Reads XML a part at a time. It fetches nothing, and refuses a document that declares entities.
// Malformed input is an InputError with its line.
class XmlReader {
 public:
  struct Events {
    std::function<void(std::string_view local_name, Attributes)> on_start;
    std::function<void()> on_end;
    std::function<void(std::string_view)> on_text;  // One stretch may come in several parts.
  };

  // With `is_utf8`, the encoding that the document declares is ignored.
  XmlReader(std::string name, Events events, bool is_utf8);
  XmlReader(const XmlReader&) = delete;
  XmlReader& operator=(const XmlReader&) = delete;

  void read(std::string_view bytes, bool is_last);

  // Within on_start, where the tag's > or /> is. Within on_end, just after the element.
  std::size_t offset() const;
  Location location() const;

 private:
  struct Callbacks;

  std::string name_;
  Events events_;
  std::shared_ptr<_xmlParserCtxt> parser_;
  int depth_ = 0;
  std::exception_ptr error_;  // It cannot be thrown through libxml2.
};

}  // namespace onmt
