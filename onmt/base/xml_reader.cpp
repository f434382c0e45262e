#include "onmt/base/xml_reader.h"

#include <fmt/format.h>
#include <libxml/SAX2.h>
#include <libxml/parser.h>

namespace onmt {
namespace {

const char* as_chars(const xmlChar* text) { return reinterpret_cast<const char*>(text); }

}  // namespace

std::size_t parser_offset(xmlParserCtxt* parser) {
  unsigned long offset = 0;
  xmlCtxtGetInputPosition(parser, 0, nullptr, nullptr, nullptr, &offset);
  return offset;
}

struct XmlReader::Callbacks {
  static void guarded(void* self, const std::function<void(XmlReader&)>& work) {
    auto& reader = *static_cast<XmlReader*>(self);
    if (reader.error_) return;
    try {
      work(reader);
    } catch (const std::exception&) {
      reader.error_ = std::current_exception();
    }
  }

  // Each attribute is five pointers: name, prefix, namespace, and the value's start and end.
  static void start(void* self, const xmlChar* name, const xmlChar* /*prefix*/,
                    const xmlChar* /*uri*/, int /*namespace_count*/, const xmlChar** /*namespaces*/,
                    int count, int /*defaulted*/, const xmlChar** fields) {
    guarded(self, [&](XmlReader& reader) {
      if (++reader.depth_ > kMostNestedElements) {
        throw InputError(reader.location(),
                         fmt::format("elements are nested over {} deep", kMostNestedElements));
      }
      Attributes attributes;
      for (const xmlChar** field = fields; field != fields + 5 * count; field += 5) {
        const std::string prefix = field[1] ? std::string(as_chars(field[1])) + ":" : "";
        attributes[prefix + as_chars(field[0])].assign(field[3], field[4]);
      }
      reader.events_.on_start(as_chars(name), std::move(attributes));
    });
  }

  static void end(void* self, const xmlChar* /*name*/, const xmlChar* /*prefix*/,
                  const xmlChar* /*uri*/) {
    guarded(self, [](XmlReader& reader) {
      --reader.depth_;
      reader.events_.on_end();
    });
  }

  static void text(void* self, const xmlChar* bytes, int size) {
    guarded(self, [&](XmlReader& reader) {
      reader.events_.on_text({as_chars(bytes), static_cast<std::size_t>(size)});
    });
  }

  static void entity(void* self, const xmlChar* name, int /*type*/, const xmlChar* /*public_id*/,
                     const xmlChar* /*system_id*/, xmlChar* /*content*/) {
    guarded(self, [&](XmlReader& reader) {
      throw InputError(reader.location(),
                       fmt::format("it declares the entity '{}', and entities are never expanded; "
                                   "write out their text",
                                   as_chars(name)));
    });
  }

  static void fault(void* self, const xmlError* error) {
    if (error->level < XML_ERR_ERROR && error->code != XML_WAR_UNDECLARED_ENTITY) return;
    guarded(self, [&](XmlReader& reader) {
      const std::string_view message = error->message;
      throw InputError({reader.name_, error->line},
                       fmt::format("malformed XML: {}", message.substr(0, message.find('\n'))));
    });
  }
};

XmlReader::XmlReader(std::string name, Events events, bool is_utf8)
    : name_(std::move(name)), events_(std::move(events)) {
  xmlSAXHandler handler{};
  handler.initialized = XML_SAX2_MAGIC;
  handler.startElementNs = Callbacks::start;
  handler.endElementNs = Callbacks::end;
  handler.characters = handler.ignorableWhitespace = handler.cdataBlock = Callbacks::text;
  handler.entityDecl = Callbacks::entity;
  parser_.reset(xmlCreatePushParserCtxt(&handler, this, nullptr, 0, nullptr),
                [](xmlParserCtxt* parser) {
                  xmlFreeDoc(parser->myDoc);  // It makes one for a declared entity.
                  xmlFreeParserCtxt(parser);
                });
  // NOENT only decodes &amp; in attributes here, since the parser is never told of an entity.
  xmlCtxtSetOptions(parser_.get(), XML_PARSE_NONET | XML_PARSE_NO_XXE | XML_PARSE_NOENT |
                                       (is_utf8 ? XML_PARSE_IGNORE_ENC : 0));
  xmlCtxtSetErrorHandler(parser_.get(), Callbacks::fault, this);
}

void XmlReader::read(std::string_view bytes, bool is_last) {
  constexpr std::size_t kBytesAtOnce = 1 << 16;
  do {
    const std::string_view part = bytes.substr(0, kBytesAtOnce);
    bytes.remove_prefix(part.size());
    xmlParseChunk(parser_.get(), part.data(), static_cast<int>(part.size()),
                  is_last && bytes.empty());
    if (error_) std::rethrow_exception(error_);
  } while (!bytes.empty());
}

std::size_t XmlReader::offset() const { return parser_offset(parser_.get()); }

Location XmlReader::location() const { return {name_, xmlSAX2GetLineNumber(parser_.get())}; }

}  // namespace onmt
