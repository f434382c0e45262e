#include "onmt/document/formats/office.h"
#include "onmt/document/formats/run_paragraph.h"
#include "onmt/text/languages.h"
#include "onmt/text/unicode.h"

namespace onmt {
namespace {

class OoxmlReader {
 public:
  explicit OoxmlReader(Document& part) : part_(part) {}

  void read(const MarkupNode& element) {
    if (element.name == "p") return read_paragraph(element);
    if (element.name == "text") return translate_content(part_, element);  // A slide's comment.
    if (element.name == "docPr" || element.name == "cNvPr") {
      for (const char* name : {"title", "descr"}) translate_attribute(part_, element, name);
    }
    // A chart's labels, as they were last read from its workbook.
    for (const MarkupNode& point :
         element.name == "strCache" ? std::span(element.children) : std::span<const MarkupNode>()) {
      if (const MarkupNode* value = point.child("v")) translate_content(part_, *value);
    }
    for (const MarkupNode& child : element.children) read(child);
  }

  // Or every word of the translation would be marked as misspelt.
  void relabel(const MarkupNode& element) {
    const Sided<std::string>& languages = part_.treatment.reading.languages;
    const char* name = element.name == "lang" ? "w:val" : "lang";
    if (const std::string own(element.attribute(name));
        !own.empty() && is_language(languages.tgt)) {
      const auto [is_source, is_new] = is_source_.try_emplace(own);
      if (is_new) is_source->second = is_same_language(own, languages.src);
      if (is_source->second) set_attribute(part_, element, name, with_region(languages.tgt));
    }
    for (const MarkupNode& child : element.children) relabel(child);
  }

 private:
  void read_paragraph(const MarkupNode& element) {
    const auto is_frame = [](const MarkupNode& node) {
      return node.name.empty() || node.name == "pPr" || node.name == "endParaRPr";
    };
    std::span<const MarkupNode> nodes = element.children;
    while (!nodes.empty() && is_frame(nodes.front())) nodes = nodes.subspan(1);
    while (!nodes.empty() && is_frame(nodes.back())) nodes = nodes.first(nodes.size() - 1);
    const MarkupNode* properties = element.child("pPr");
    const MarkupNode* style = properties != nullptr ? properties->child("pStyle") : nullptr;
    if (nodes.empty() || (style != nullptr && is_style_of_code(style->attribute("w:val")))) return;
    const std::string name = written_name(part_, element);
    RunParagraph paragraph(nodes, name.substr(0, name.size() - 1),
                           [this](const MarkupNode& within) { read(within); });
    if (!has_letter(text_of(paragraph.fragments))) return;
    const std::size_t passage = part_.add(std::move(paragraph.fragments), element.range.begin);
    part_.edit({nodes.front().range.begin, nodes.back().range.end},
               [passage, paragraph = std::move(paragraph)](const Document::Writer& writer) {
                 return writer.is_unchanged(passage)
                            ? std::nullopt
                            : std::optional(paragraph.write(writer.translation(passage), writer));
               });
  }

  Document& part_;
  StringMap<bool> is_source_;  // For each language that the part names.
};

}  // namespace

void read_ooxml_part(Document& part, const MarkupNode& root) {
  OoxmlReader reader(part);
  reader.read(root);
  reader.relabel(root);
}

}  // namespace onmt
