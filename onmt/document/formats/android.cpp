#include <fmt/format.h>
#include "onmt/document/formats/android_text.h"
#include "onmt/document/formats/format_strings.h"
#include "onmt/document/formats/formats.h"
#include "onmt/document/plural_branches.h"
#include "onmt/text/unicode.h"

namespace onmt {
namespace {

const Regex& count_directive() {
  static const Regex kCount(R"(%(?:\d+\$)?,?d)");
  return kCount;
}

// An array named as theme_values is holds what a setting stores, and the app compares.
bool is_translatable(const MarkupNode& resource) {
  static const Regex kStored("(?i)(?:values?|keys|ids|codes)$");
  const auto has_words = [](const MarkupNode& item) {
    return split_words(item.all_text()).size() > 1;
  };
  if (resource.attribute("translatable") == "false") return false;
  if (resource.name == "string-array")
    return !kStored.occurs_in(resource.attribute("name")) ||
           std::ranges::any_of(resource.children, has_words);
  return resource.name == "string" || resource.name == "plurals" ||
         (resource.name == "item" && resource.attribute("type") == "string");
}

class AndroidReader {
 public:
  explicit AndroidReader(Document& document) : document_(document) {}

  void read(const MarkupNode& resource) {
    if (!is_translatable(resource)) return;
    if (resource.name == "plurals") return read_plurals(resource);
    if (resource.name != "string-array") return read_string(resource);
    for (const MarkupNode& item : resource.children) {
      if (item.name == "item" && item.attribute("translatable") != "false") read_string(item);
    }
  }

 private:
  void read_string(const MarkupNode& element, const std::string& number = {}) {
    if (!element.content.empty()) document_.edit(element.content, translation_of(element, number));
  }

  // The target's categories take the place of the source's. New ones go before "other".
  void read_plurals(const MarkupNode& plurals) {
    StringMap<const MarkupNode*> items;
    Tokens present;
    for (const MarkupNode& item : plurals.children) {
      if (item.name == "item" && items.emplace(item.attribute("quantity"), &item).second)
        present.emplace_back(item.attribute("quantity"));
    }
    if (items.empty()) return;
    const MarkupNode& other = *items.at(items.contains("other") ? "other" : present.back());
    const auto item_for = [&](const std::string& category) -> const MarkupNode& {
      return items.contains(category) ? *items.at(category) : other;
    };
    StringSet unused(present.begin(), present.end());
    for (const PluralBranch& branch :
         plural_branches(document_.treatment.reading.languages, false, present,
                         item_for("one").all_text().find('%') != std::string::npos)) {
      const MarkupNode& source = item_for(branch.source_category);
      const bool is_there = unused.erase(branch.category) > 0;
      if (is_there && &source == items.at(branch.category)) {
        read_string(source, branch.number);
        continue;
      }
      const MarkupNode& place = item_for(branch.category);
      const TextRange layout = layout_before(place);
      document_.edit(
          {layout.begin, is_there ? place.range.end : layout.begin},
          [=, content = translation_of(source, branch.number)](const Document::Writer& writer) {
            return fmt::format(R"({}<item quantity="{}">{}</item>)", writer.raw(layout),
                               branch.category, content(writer));
          });
    }
    for (const std::string& category : unused) {
      const MarkupNode& item = *items.at(category);
      document_.edit({layout_before(item).begin, item.range.end}, "");
    }
  }

  TextRange layout_before(const MarkupNode& element) const {
    return {document_.text().find_last_not_of(" \t\r\n", element.range.begin - 1) + 1,
            element.range.begin};
  }

  // The only number of a plural is its count. One without a position must keep its place.
  Passage with_count(const Passage& passage, const MarkupNode& element,
                     const std::string& number) const {
    const std::string all = element.all_text();
    const std::vector<TextRange> counts = count_directive().find_all(all);
    if (number.empty() || counts.size() != 1 ||
        (is_positional(counts[0].of(all)) && std::ranges::count(all, '%') > 1))
      return passage;
    Passage result;
    for (Fragment fragment : passage) {
      if (count_directive().occurs_in(fragment.markup.of(document_.text())))
        fragment.number = number;
      if (const auto found = count_directive().find(fragment.text); !found.empty()) {
        result.push_back(Fragment::of_text(fragment.text.substr(0, found[0].begin)));
        result.push_back(
            {Fragment::Kind::object, std::string(found[0].of(fragment.text)), {}, number});
        fragment.text.erase(0, found[0].end);
      }
      result.push_back(std::move(fragment));
    }
    return result;
  }

  Document::Content translation_of(const MarkupNode& element, const std::string& number) {
    static const Regex kReference(R"(^\s*[@?][\w.:/*+]+\s*$)");
    static const Regex kDirective(R"(%(?:\d+\$)?[-+#,.\d]*[sSdfx](?!\p{Ll}{2}))");
    static const Regex kAllCdata(R"((?s)^\s*<!\[CDATA\[(?:(?!\]\]>).)*+\]\]>\s*$)");
    const std::string all = element.all_text();
    const TextRange range = element.content;
    if (kReference.occurs_in(all) || !has_letter(all))
      return [range](const Document::Writer& writer) { return writer.raw(range); };
    const FormatSyntax* syntax =
        kDirective.occurs_in(all) && element.attribute("formatted") != "false"
            ? FormatSyntax::of_flags(" java-printf-format")
            : nullptr;
    const std::size_t passage =
        document_.add(with_count(android_passage(element), element, number), element.range.begin,
                      syntax != nullptr ? &syntax->directive : nullptr);
    return [=, is_cdata = kAllCdata.occurs_in(range.of(document_.text()))](
               const Document::Writer& writer) {
      if (writer.is_unchanged(passage)) return writer.raw(range);
      Passage translation;
      for (Fragment fragment : writer.translation(passage)) {
        if (syntax != nullptr && fragment.kind == Fragment::Kind::text)
          fragment.text = syntax->escaped(fragment.text);
        if (fragment.markup.empty()) fragment.kind = Fragment::Kind::text;
        append(translation, std::move(fragment));
      }
      return android_content(translation, writer, is_cdata);
    };
  }

  Document& document_;
};

std::vector<CatalogueEntry> android_entries(const Document& document) {
  const MarkupNode tree = parse_xml(document);
  std::vector<CatalogueEntry> entries;
  for (const MarkupNode& each : tree.children.at(0).children) {
    if (each.attribute("name").empty()) continue;
    entries.push_back({.key = fmt::format("{} {} {}", each.name, each.attribute("name"),
                                          each.attribute("product")),
                       .range = each.range,
                       .is_empty = is_blank(each.all_text()),
                       .is_for_all_languages = !is_translatable(each)});
  }
  return entries;
}

}  // namespace

const Catalogue kAndroidCatalogue{.entries = android_entries,
                                  .adopt = adopt_namespaces,
                                  .overlays = "(?:^|/)values-[^/]+/[^/]+$"};

void read_android(Document& document) {
  const MarkupNode root = read_xml(document, "resources");
  if (root.attribute("translatable") == "false") return;
  AndroidReader reader(document);
  for (const MarkupNode& resource : root.children) reader.read(resource);
}

}  // namespace onmt
