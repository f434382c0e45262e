// libxml2 cuts HTML into tokens as browsers do, but neither pairs its tags nor tells where they
// start.

#include <libxml/HTMLparser.h>

#include <utility>

#include "onmt/document/formats/tree_builder.h"
#include "onmt/text/words.h"

namespace onmt {
namespace {

bool is_void_element(std::string_view name) {
  static const StringSet kNames{"area",  "base", "br",   "col",   "embed",  "hr",    "img",
                                "input", "link", "meta", "param", "source", "track", "wbr"};
  return kNames.contains(name);
}

bool is_block(std::string_view name) {
  static const Regex kNames(
      "^(?:address|article|aside|blockquote|center|details|dialog|dir|div|d[ldt]|fieldset|"
      "figcaption|figure|footer|form|h[1-6r]|header|hgroup|li|listing|main|menu|nav|[ou]l|p|"
      "plaintext|pre|search|section|summary|table|xmp)$");
  return kNames.occurs_in(name);
}

// Nothing within one of these ends an element outside it, but for the parts of a table.
bool is_scope(std::string_view name) {
  static const StringSet kNames{"applet", "button", "caption", "marquee",  "object", "select",
                                "svg",    "table",  "td",      "template", "th"};
  return kNames.contains(name);
}

// How deep a part of a table lies in it; 0 for any other element.
int table_level(std::string_view name) {
  static const StringMap<int> kLevels{{"caption", 1}, {"colgroup", 1}, {"thead", 1}, {"tbody", 1},
                                      {"tfoot", 1},   {"tr", 2},       {"td", 3},    {"th", 3}};
  const auto found = kLevels.find(name);
  return found == kLevels.end() ? 0 : found->second;
}

// Whether the start of `next` ends an element that needs no end tag.
bool is_ended_by(std::string_view open, std::string_view next) {
  static const Regex kPairs(
      "^(?:li li|d[td] d[td]|option (?:option|optgroup|hr)|optgroup (?:optgroup|hr)|r[btp] r[btp]|"
      "a a|nobr nobr|button button|h[1-6] h[1-6]|(?:caption|colgroup) t[rdh]|"
      "head (?!(?:base|link|meta|noframes|noscript|script|style|template|title|img)$).*)$");
  if (open == "p") return is_block(next);
  if (table_level(next) > 0 && table_level(open) >= table_level(next)) return true;
  return kPairs.occurs_in(fmt::format("{} {}", open, next));
}

// Old pages leave hundreds of these open. They say nothing of what to translate.
bool is_mere_style(std::string_view name, const Attributes& attributes) {
  static const StringSet kNames{"b", "big", "em", "font", "i", "s", "small", "span", "strong", "u"};
  return kNames.contains(name) && !attributes.contains("translate") &&
         !attributes.contains("class");
}

// A server replaces <?php ... ?> before any browser sees it. So nothing within may end a tag or an
// attribute.
std::string with_server_code_masked(std::string bytes) {
  for (std::size_t at = 0, end = 0; (at = bytes.find("<?", end)) != std::string::npos &&
                                    (end = bytes.find("?>", at + 2)) != std::string::npos;) {
    std::replace_if(
        &bytes[at + 2], &bytes[end],
        [](char c) { return std::string_view("<>\"'").find(c) != std::string_view::npos; }, ' ');
    // Within a tag, its own > would end that.
    const std::size_t last = at == 0 ? std::string::npos : bytes.find_last_of("<>", at - 1);
    if (last != std::string::npos && bytes[last] == '<') bytes[end + 1] = '?';
  }
  return bytes;
}

class HtmlEvents {
 public:
  explicit HtmlEvents(const Document& document)
      : document_(document), bytes_(with_server_code_masked(document.text())), tree_(document) {}

  MarkupNode parse() && {
    htmlSAXHandler handler{};
    handler.startElement = [](void* self, const xmlChar* name, const xmlChar** attributes) {
      guarded(self, [&](HtmlEvents& events) { events.start(chars(name), attributes); });
    };
    handler.endElement = [](void* self, const xmlChar* name) {
      guarded(self, [&](HtmlEvents& events) { events.end(chars(name)); });
    };
    handler.characters = handler.cdataBlock = [](void* self, const xmlChar* text, int size) {
      guarded(self, [&](HtmlEvents& events) { events.text_.append(chars(text), size); });
    };
    handler.comment = [](void* self, const xmlChar*) { guarded(self, &HtmlEvents::other); };
    handler.internalSubset = [](void* self, const xmlChar*, const xmlChar*, const xmlChar*) {
      guarded(self, &HtmlEvents::other);
    };
    parser_.reset(htmlNewSAXParserCtxt(&handler, this), htmlFreeParserCtxt);
    htmlCtxtReadMemory(parser_.get(), bytes().data(), std::ssize(bytes()), nullptr, "UTF-8",
                       HTML_PARSE_HTML5 | HTML_PARSE_IGNORE_ENC | HTML_PARSE_HUGE |
                           HTML_PARSE_NOERROR | HTML_PARSE_NOWARNING);
    if (error_) std::rethrow_exception(error_);
    // The parser drops a tag that the file ends in.
    static const Regex kTagStart("</?[A-Za-z]");
    if (const auto tag = kTagStart.find(bytes(), done_); !tag.empty())
      throw InputError(document_.location(tag[0].begin), "this tag or its element never ends");
    take_text_before({bytes().size(), bytes().size()});
    return std::move(tree_).finish();
  }

 private:
  static const char* chars(const xmlChar* text) { return reinterpret_cast<const char*>(text); }

  // An exception cannot be thrown through libxml2.
  static void guarded(void* self, const std::function<void(HtmlEvents&)>& work) {
    auto& events = *static_cast<HtmlEvents*>(self);
    try {
      if (!events.error_) work(events);
    } catch (const std::exception&) {
      events.error_ = std::current_exception();
    }
  }

  const std::string& bytes() const { return bytes_; }
  std::size_t offset() const { return parser_offset(parser_.get()); }

  // From the first match after the last token up to `end`.
  TextRange token(const Regex& opening, std::size_t end) const {
    const std::vector<TextRange> found = opening.find(bytes(), done_);
    end = std::clamp(end, done_, bytes().size());
    return {found.empty() ? end : std::min(found[0].begin, end), end};
  }

  void take_text_before(TextRange tag) {
    if (done_ < tag.begin) tree_.add_text(std::exchange(text_, {}), {done_, tag.begin});
    done_ = tag.end;
  }

  // How many open elements this start tag ends, with those that were left open within them.
  std::size_t count_ended_by(std::string_view name) const {
    const std::vector<MarkupNode>& open = tree_.open_elements();
    std::size_t count = 0;
    for (auto each = open.rbegin(); each != open.rend(); ++each) {
      if (is_ended_by(each->name, name)) count = each - open.rbegin() + 1;
      const bool is_list =
          each->name == "ul" || each->name == "ol" || each->name == "dl" || each->name == "menu";
      if (table_level(name) > 0 ? each->name == "table" || each->name == "template"
                                : is_scope(each->name) || is_list || each->name == "ruby")
        break;
    }
    return count;
  }

  // How many this end tag ends. A browser ignores one that would reach out of a cell, and a
  // </span> that would reach out of a block.
  std::size_t count_closed_by(std::string_view name) const {
    static const Regex kHeading("^h[1-6]$");
    const std::vector<MarkupNode>& open = tree_.open_elements();
    const bool is_of_table = name == "table" || table_level(name) > 0;
    for (auto each = open.rbegin(); each != open.rend(); ++each) {
      if (each->name == name || (kHeading.occurs_in(name) && kHeading.occurs_in(each->name)))
        return each - open.rbegin() + 1;
      const bool is_barrier = is_of_table ? each->name == "table"
                                          : each->name == "table" || table_level(each->name) > 0 ||
                                                (name == "span" && is_block(each->name));
      if (is_barrier) break;
    }
    return 0;
  }

  void start(const std::string& name, const xmlChar** fields) {
    static const Regex kOpening("<[A-Za-z]");
    const bool closes_itself = bytes()[offset()] == '/';
    const TextRange tag = token(kOpening, offset() + (closes_itself ? 2 : 1));
    take_text_before(tag);
    for (auto count = count_ended_by(name); count > 0; --count) tree_.close({tag.begin, tag.begin});
    Attributes attributes;
    for (; fields != nullptr && fields[0] != nullptr; fields += 2)
      attributes.emplace(chars(fields[0]), fields[1] != nullptr ? chars(fields[1]) : "");
    const bool is_flattened = std::ssize(tree_.open_elements()) > kMostNestedElements / 2 &&
                              is_mere_style(name, attributes);
    tree_.open(name, std::move(attributes), tag);
    if (closes_itself || is_flattened || is_void_element(name)) tree_.close({tag.end, tag.end});
  }

  void end(const std::string& name) {
    static const Regex kOpening("</[A-Za-z]");
    TextRange tag = token(kOpening, offset());
    // A script or a title may hold what looks like an end tag.
    if (!tag.empty()) tag.begin = bytes().rfind("</", tag.end - 1);
    take_text_before(tag);
    std::size_t count = count_closed_by(name);
    if (count == 0) return tree_.add({.kind = MarkupNode::Kind::other, .range = tag});
    while (--count > 0) tree_.close({tag.begin, tag.begin});
    tree_.close(tag);
  }

  void other() {
    static const Regex kOpening("<[!?]|</[^A-Za-z>]");
    const TextRange tag = token(kOpening, offset());
    take_text_before(tag);
    tree_.add({.kind = MarkupNode::Kind::other, .range = tag});
  }

  const Document& document_;
  std::string bytes_;
  TreeBuilder tree_;
  std::shared_ptr<htmlParserCtxt> parser_;
  std::string text_;      // Since the last token.
  std::size_t done_ = 0;  // Where that ended.
  std::exception_ptr error_;
};

}  // namespace

MarkupNode parse_html(const Document& document) { return HtmlEvents(document).parse(); }

}  // namespace onmt
