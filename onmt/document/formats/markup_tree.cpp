#include "onmt/document/formats/markup_tree.h"

#include <fmt/format.h>

#include "onmt/document/formats/tags.h"
#include "onmt/document/formats/tree_builder.h"
#include "onmt/text/unicode.h"
#include "onmt/text/words.h"

namespace onmt {
namespace {

std::size_t end_of_name(std::string_view tag) { return tag.find_first_of(" \t\r\n\f/>"); }

}  // namespace

std::string_view MarkupNode::attribute(std::string_view wanted) const {
  const auto found = attributes.find(wanted);
  return found == attributes.end() ? std::string_view() : found->second;
}

const MarkupNode* MarkupNode::child(std::string_view wanted) const {
  const auto found = std::ranges::find(children, wanted, &MarkupNode::name);
  return found == children.end() ? nullptr : &*found;
}

std::string MarkupNode::all_text() const {
  std::string all = text;
  for (const MarkupNode& each : children) all += each.all_text();
  return all;
}

MarkupNode parse_xml(const Document& document) {
  const std::string& bytes = document.text();
  TreeBuilder tree(document);
  std::optional<XmlReader> reader;
  const auto on_start = [&](std::string_view name, Attributes attributes) {
    const std::size_t end = bytes.find('>', reader->offset()) + 1;
    tree.open(std::string(name), std::move(attributes), {bytes.rfind('<', end - 1), end});
  };
  const auto on_end = [&] {
    const std::size_t end = reader->offset();
    tree.close({end == tree.innermost().content.begin ? end : bytes.rfind('<', end - 1), end});
  };
  reader.emplace(
      document.location(0).file,
      XmlReader::Events{on_start, on_end, [&](std::string_view text) { tree.add_text(text, {}); }},
      /*is_utf8=*/true);
  reader->read(bytes, /*is_last=*/true);
  return std::move(tree).finish();
}

MarkupNode read_xml(Document& document, std::string_view root) {
  static const Regex kEncoding(R"(^<\?xml\s[^>]*?encoding\s*=\s*["']([\w.:-]+))");
  document.decode(&kEncoding);
  MarkupNode found = std::move(parse_xml(document).children.at(0));
  if (!root.empty() && found.name != root)
    throw InputError(document.location(0), fmt::format("its root element is not <{}>", root));
  return found;
}

std::string written_name(const Document& document, const MarkupNode& element) {
  const std::string_view tag = element.start_tag().of(document.text());
  return std::string(tag.substr(1, end_of_name(tag) - 1));
}

void adopt_namespaces(Document& document, const Document& other) {
  const std::vector<WrittenAttribute> theirs =
      written_attributes(other, parse_xml(other).children.at(0));
  const MarkupNode root = std::move(parse_xml(document).children.at(0));
  const std::vector<WrittenAttribute> own = written_attributes(document, root);
  const std::size_t place = root.range.begin + 1 + written_name(document, root).size();
  for (const WrittenAttribute& each : theirs) {
    if (each.name.starts_with("xmlns:") &&
        std::ranges::count(own, each.name, &WrittenAttribute::name) == 0)
      document.edit({place, place}, std::string(each.whole.of(other.text())));
  }
}

std::vector<WrittenAttribute> written_attributes(const Document& document,
                                                 const MarkupNode& element) {
  static const Regex kAttribute(R"(\s*([^\s/>][^\s/>=]*)(?:\s*=\s*("[^"]*"|'[^']*'|[^\s>]*))?)");
  const std::string_view tag = element.start_tag().of(document.text());
  std::vector<WrittenAttribute> all;
  std::size_t end = end_of_name(tag);
  for (std::vector<TextRange> groups; !(groups = kAttribute.find(tag, end)).empty();
       end = groups[0].end) {
    all.push_back({case_folded(groups[1].of(tag)), groups[0].shifted(element.range.begin),
                   groups[2].shifted(element.range.begin)});
  }
  return all;
}

void edit_attribute(Document& document, const MarkupNode& element, std::string_view name,
                    const Document::Rewrite& value) {
  std::size_t end = element.range.begin + end_of_name(element.start_tag().of(document.text()));
  for (const WrittenAttribute& each : written_attributes(document, element)) {
    if (each.name == case_folded(name) && !each.value.empty())
      return document.edit(each.value, value);
    end = each.whole.end;
  }
  document.edit({end, end}, [value, name = std::string(name)](const Document::Writer& writer) {
    const std::optional<std::string> quoted = value(writer);
    return quoted ? fmt::format(" {}={}", name, *quoted) : "";
  });
}

void remove_attribute(Document& document, const MarkupNode& element, std::string_view name) {
  for (const WrittenAttribute& each : written_attributes(document, element)) {
    if (each.name == case_folded(name)) document.edit(each.whole, "");
  }
}

void set_attribute(Document& document, const MarkupNode& element, std::string_view name,
                   const std::string& value) {
  edit_attribute(document, element, name, [value](const Document::Writer&) {
    return '"' + escape_attribute(Fragment::of_text(value)) + '"';
  });
}

void translate_attribute(Document& document, const MarkupNode& element, std::string_view name) {
  if (!has_letter(element.attribute(name))) return;
  const std::size_t passage =
      document.add({Fragment::of_text(std::string(element.attribute(name)))}, element.range.begin);
  edit_attribute(document, element, name,
                 [=](const Document::Writer& writer) -> std::optional<std::string> {
                   if (writer.is_unchanged(passage)) return std::nullopt;
                   return '"' + writer.write(writer.translation(passage), escape_attribute) + '"';
                 });
}

void translate_content(Document& document, const MarkupNode& element) {
  if (element.children.size() != 1 || !has_letter(element.children.front().text)) return;
  const std::size_t passage =
      document.add({Fragment::of_text(element.all_text())}, element.range.begin);
  document.edit(element.content, [=](const Document::Writer& writer) {
    return writer.is_unchanged(passage)
               ? std::nullopt
               : std::optional(writer.write(writer.translation(passage), escape_text));
  });
}

void collapse_white_space(Passage& passage) {
  bool follows_space = false;
  for (Fragment& fragment : passage) {
    if (fragment.kind == Fragment::Kind::object) follows_space = false;
    std::string collapsed;
    for (const char c : fragment.text) {
      const bool is_space = is_ascii_space(c);
      if (!is_space || !follows_space) collapsed += is_space ? ' ' : c;
      follows_space = is_space;
    }
    fragment.text = std::move(collapsed);
  }
}

}  // namespace onmt
