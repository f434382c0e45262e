#include <fmt/format.h>
#include "onmt/document/formats/office.h"
#include "onmt/document/formats/tags.h"
#include "onmt/text/languages.h"
#include "onmt/text/unicode.h"

namespace onmt {
namespace {

class OpenDocumentReader {
 public:
  OpenDocumentReader(Document& part, const MarkupNode& root) : part_(part) {
    // LibreOffice makes a style for each sitting in which the text was edited.
    static const Regex kUnseen("rsid|language|country|-asian$|-complex$");
    const MarkupNode* styles = root.child("automatic-styles");
    for (const MarkupNode& style :
         styles != nullptr ? std::span(styles->children) : std::span<const MarkupNode>()) {
      std::string& appearance = appearances_[std::string(style.attribute("style:name"))];
      appearance = style.attribute("style:parent-style-name");
      for (const MarkupNode& properties : style.children) {
        for (const auto& [name, value] : properties.attributes) {
          if (!kUnseen.occurs_in(name)) appearance += fmt::format(" {}={}", name, value);
        }
      }
    }
  }

  void read(const MarkupNode& element) {
    if (element.name == "tracked-changes" || is_code(element)) return;
    if (element.name == "desc" ||
        (element.name == "title" && written_name(part_, element) == "svg:title"))
      return translate_content(part_, element);
    if (element.name == "p" || element.name == "h") return read_paragraph(element);
    if (element.name == "text-properties") relabel(element);
    for (const MarkupNode& child : element.children) read(child);
  }

 private:
  using enum Fragment::Kind;

  void relabel(const MarkupNode& properties) {
    const Sided<std::string>& languages = part_.treatment.reading.languages;
    const std::string own(properties.attribute("fo:language"));
    if (own.empty() || !is_language(languages.tgt) || !is_same_language(own, languages.src)) return;
    const Tokens parts = split_fields(with_region(languages.tgt), '-');
    set_attribute(part_, properties, "fo:language", parts.front());
    set_attribute(part_, properties, "fo:country", parts.size() > 1 ? parts.back() : "none");
  }

  std::string appearance_of(const MarkupNode& span) const {
    const std::string_view name = span.attribute("text:style-name");
    const auto found = appearances_.find(name);
    return found == appearances_.end() ? std::string(name) : found->second;
  }

  bool is_code(const MarkupNode& element) const { return is_style_of_code(appearance_of(element)); }

  void add_children(const MarkupNode& parent, Passage& fragments) {
    std::string last_appearance;  // Of the node before, if that is a span.
    for (const MarkupNode& node : parent.children) {
      if (node.name == "soft-page-break") continue;
      const std::string appearance = node.name == "span" ? appearance_of(node) : "";
      const bool goes_on = !appearance.empty() && last_appearance == appearance;
      last_appearance = node.end_tag().empty() ? "" : appearance;
      const bool is_one_space =
          node.name == "s" && (node.attribute("text:c").empty() || node.attribute("text:c") == "1");
      if (node.kind == MarkupNode::Kind::text || is_one_space) {
        append(fragments, Fragment::of_text(is_one_space ? " " : node.text));
      } else if (node.name == "span" && is_code(node)) {
        fragments.push_back(Fragment::of_markup(object, node.range));
      } else if (node.name == "span" && (appearance.empty() || node.end_tag().empty())) {
        add_children(node, fragments);
      } else if ((node.name == "span" || node.name == "a" || node.name == "meta") &&
                 !node.end_tag().empty()) {
        goes_on ? fragments.pop_back()
                : fragments.push_back(Fragment::of_markup(open, node.start_tag()));
        add_children(node, fragments);
        fragments.push_back(Fragment::of_markup(close, node.end_tag()));
      } else {
        add_whole(node, fragments);
      }
    }
  }

  // A field, such as a page's number, has its text directly. A note or a frame has paragraphs.
  void add_whole(const MarkupNode& node, Passage& fragments) {
    read(node);
    const bool is_field = std::ranges::any_of(
        node.children, [](const MarkupNode& child) { return !is_blank(child.text); });
    const bool ends_sentence = node.name == "tab" || node.name == "line-break" || node.name == "s";
    fragments.push_back(Fragment::of_markup(is_field        ? object
                                            : ends_sentence ? separator
                                                            : point,
                                            node.range));
  }

  void read_paragraph(const MarkupNode& element) {
    Passage fragments;
    add_children(element, fragments);
    if (!has_letter(text_of(fragments))) return;
    collapse_white_space(fragments);
    const std::size_t passage = part_.add(std::move(fragments), element.range.begin);
    part_.edit(element.content, [passage](const Document::Writer& writer) {
      return writer.is_unchanged(passage)
                 ? std::nullopt
                 : std::optional(writer.write(writer.translation(passage), escape_text));
    });
  }

  Document& part_;
  StringMap<std::string> appearances_;  // Of the automatic styles, by their names.
};

}  // namespace

void read_opendocument_part(Document& part, const MarkupNode& root) {
  OpenDocumentReader(part, root).read(root);
}

}  // namespace onmt
