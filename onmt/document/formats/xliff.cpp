#include <fmt/format.h>

#include "onmt/document/formats/accelerators.h"
#include "onmt/document/formats/formats.h"
#include "onmt/document/formats/tags.h"
#include "onmt/document/formats/xliff_content.h"
#include "onmt/text/unicode.h"
#include "onmt/text/words.h"

namespace onmt {
namespace {

// What an element takes from those around it.
struct XliffScope {
  XliffScope within(const MarkupNode& element) const {
    XliffScope scope = *this;
    if (const auto value = element.attribute("translate"); !value.empty())
      scope.translates = value != "no";
    if (const auto value = element.attribute("xml:space"); !value.empty())
      scope.keeps_space = value == "preserve";
    return scope;
  }

  bool translates = true;
  bool keeps_space = false;
};

// Its text and its codes, without the elements that only wrap text.
std::string substance_of(const MarkupNode& element) {
  std::string substance = element.text;
  for (const MarkupNode& child : element.children) {
    const bool is_code = child.name == "x" || child.name == "ph";
    substance += is_code ? fmt::format("<{}>", child.attribute("id")) : substance_of(child);
  }
  return join(split_words(substance), "");
}

// Somebody's translation is never overwritten, whatever its state. But some tools start a target as
// a copy of its source.
bool is_unwritten(const MarkupNode& source, const MarkupNode* target, std::string_view state) {
  if (target == nullptr || substance_of(*target).empty()) return true;
  const bool is_open =
      state.empty() || state == "new" || state == "initial" || state == "needs-translation";
  return is_open && substance_of(*target) == substance_of(source);
}

const MarkupNode* segment_of(const MarkupNode& parent, std::string_view id) {
  for (const MarkupNode& child : parent.children) {
    if (child.attribute("mtype") == "seg" && child.attribute("mid") == id) return &child;
    if (const MarkupNode* inner = segment_of(child, id)) return inner;
  }
  return nullptr;
}

void add_sources(const MarkupNode& element, Tokens& sources) {
  if (element.name == "source") return sources.push_back(element.all_text());
  for (const MarkupNode& child : element.children) add_sources(child, sources);
}

constexpr std::string_view kRetiredUnit = "<!-- No longer in the source: ";

// A translation holds only for the source text that it was made for.
void add_units(const MarkupNode& element, std::string file, std::vector<CatalogueEntry>& entries) {
  if (element.name == "file")
    file = element.attribute(element.attributes.contains("id") ? "id" : "original");
  if (element.name != "unit" && element.name != "trans-unit") {
    for (const MarkupNode& child : element.children) add_units(child, file, entries);
    return;
  }
  Tokens key{file, std::string(element.attribute("id"))};
  add_sources(element, key);
  const auto has_target = [](const MarkupNode& parent) {
    const MarkupNode* source = parent.child("source");
    return source != nullptr &&
           !is_unwritten(*source, parent.child("target"), parent.attribute("state"));
  };
  entries.push_back(
      {.key = join(split_words(join(key))),
       .range = element.range,
       .is_empty = !has_target(element) && std::ranges::none_of(element.children, has_target)});
}

std::vector<CatalogueEntry> xliff_entries(const Document& document) {
  static const Regex kRetired(fmt::format("(?s){}.*?-->", kRetiredUnit));
  std::vector<CatalogueEntry> entries;
  add_units(parse_xml(document), "", entries);
  for (const TextRange& comment : kRetired.find_all(document.text()))
    entries.push_back(
        {.key = std::string(comment.of(document.text())), .range = comment, .is_retired = true});
  return entries;
}

std::string retired_unit(std::string bytes) {
  static const Regex kTwoHyphens("-(?=-)");
  kTwoHyphens.replace_all(bytes, "- ");
  return fmt::format("{}{} -->", kRetiredUnit, bytes);
}

class XliffReader {
 public:
  XliffReader(Document& document, const MarkupNode& root)
      : document_(document), is_version_2_(root.attribute("version").starts_with("2")) {
    Tokens sources;
    add_sources(root, sources);
    has_gtk_marks_ = Accelerator::are_underscores(sources);
  }

  void read(const MarkupNode& element, XliffScope scope) {
    scope = scope.within(element);
    if (element.name == (is_version_2_ ? "unit" : "trans-unit")) {
      if (scope.translates || holds_attribute(element, "translate", "yes"))
        read_unit(element, scope);
      return;
    }
    const bool names_language = element.name == (is_version_2_ ? "xliff" : "file");
    if (names_language)
      language_ = element.attribute(is_version_2_ ? "trgLang" : "target-language");
    if (language_.empty() || document_.is_source_language(language_))
      language_ = document_.target_language();
    const std::size_t passages = document_.passages().size();
    for (const MarkupNode& child : element.children) read(child, scope);
    if (names_language) name_language(element, document_.passages().size() > passages);
  }

  std::string summary() const {
    return fmt::format("filled {} of {} segments", filled_, segments_);
  }

 private:
  using Content = Document::Content;

  void name_language(const MarkupNode& element, bool has_new_targets) {
    const char* attribute = is_version_2_ ? "trgLang" : "target-language";
    const std::string_view named = element.attribute(attribute);
    const std::string& language = document_.target_language();
    const Location at = document_.location(element.range.begin);
    if (!has_new_targets) return;
    const bool is_template = !has_translations_ && document_.is_source_language(std::string(named));
    if ((named.empty() || is_template) && !language.empty())
      return set_attribute(document_, element, attribute, language);
    if (named.empty() && is_version_2_)
      throw InputError(at, "XLIFF 2 needs a trgLang for its targets; give -tgt_lang");
    document_.require_target_language(std::string(named), element.range.begin);
  }

  void read_unit(const MarkupNode& unit, XliffScope scope) {
    XliffContent content(scope.translates);
    if (!is_version_2_) return read_segment(unit, scope, content);
    for (const MarkupNode& part : unit.children) {
      if (part.name == "segment") read_segment(part, scope, content);
      if (part.name == "ignorable" && part.child("source"))
        content.passage_of(*part.child("source"));
    }
  }

  void read_segment(const MarkupNode& segment, XliffScope scope, XliffContent& content) {
    const MarkupNode* source = segment.child("seg-source");
    if (source == nullptr) source = segment.child("source");
    if (source == nullptr) {
      throw InputError(document_.location(segment.range.begin),
                       fmt::format("this <{}> has no <source>", segment.name));
    }
    scope = scope.within(*source);
    const MarkupNode* target = segment.child("target");
    const MarkupNode* has_state = is_version_2_ ? &segment : target;
    const std::string_view state = has_state != nullptr ? has_state->attribute("state") : "";
    Passage fragments = content.passage_of(*source);
    ++segments_;
    has_translations_ |= !is_unwritten(*source, target, "");
    if (source->children.empty() || segment.attribute("approved") == "yes" || state == "final" ||
        state == "signed-off" || state == "reviewed")
      return;
    if (is_unwritten(*source, target, state)) {
      write_target(*source, target, translation_of(std::move(fragments), *source, scope));
    } else if (!fill_gaps(*source, *target, scope)) {
      return;
    }
    ++filled_;
    if (is_version_2_) {
      set_attribute(document_, segment, "state", "translated");
      remove_attribute(document_, segment, "subState");  // It refined the old state.
    }
    if (target != nullptr) mark_target(*source, *target);
  }

  // In 1.2, a target may have some of its source's segments, and be empty for the others.
  bool fill_gaps(const MarkupNode& source, const MarkupNode& target, XliffScope scope) {
    bool has_filled = false;
    for (const MarkupNode& part : source.children) {
      const MarkupNode* gap =
          part.attribute("mtype") == "seg" ? segment_of(target, part.attribute("mid")) : nullptr;
      if (gap == nullptr) {
        has_filled |= fill_gaps(part, target, scope);
      } else if (gap->children.empty() && !part.children.empty()) {
        fill(*gap, translation_of(XliffContent(true).passage_of(part), part, scope));
        has_filled = true;
      }
    }
    return has_filled;
  }

  Content translation_of(Passage fragments, const MarkupNode& source, XliffScope scope) {
    // A line break that is only the file's layout is followed by an indent.
    static const Regex kOwnBreak(R"(\n\S)");
    if (!scope.keeps_space && !kOwnBreak.occurs_in(source.all_text()))
      collapse_white_space(fragments);
    const auto accelerator = Accelerator::take_from(fragments, has_gtk_marks_);
    const std::size_t passage = document_.add(std::move(fragments), source.range.begin);
    const bool keeps_order = holds_attribute(source, "canReorder", "no");
    return [=](const Document::Writer& writer) {
      Passage translation = writer.translation(passage);
      if (keeps_order && with_codes_in_order(translation) != translation) {
        translation = with_codes_in_order(translation);
        writer.add_notice(passage, Notice::Kind::lost_span,
                          "its codes may not change their order, and so are around other words");
      }
      return writer.write(accelerator ? accelerator->put_into(translation) : translation,
                          escape_text);
    };
  }

  std::string name_of(const MarkupNode& element) const { return written_name(document_, element); }

  // The codes that are copied may use a prefix that only their source declares.
  std::string namespaces_lacking(const MarkupNode& source, const MarkupNode* target) const {
    const auto own =
        target ? written_attributes(document_, *target) : std::vector<WrittenAttribute>();
    std::string declarations;
    for (const WrittenAttribute& each : written_attributes(document_, source)) {
      if (each.name.starts_with("xmlns") &&
          std::ranges::count(own, each.name, &WrittenAttribute::name) == 0)
        declarations += each.whole.of(document_.text());
    }
    return declarations;
  }

  void mark_target(const MarkupNode& source, const MarkupNode& target) {
    const std::size_t after_name = target.range.begin + 1 + name_of(target).size();
    document_.edit({after_name, after_name}, namespaces_lacking(source, &target));
    if (!is_version_2_) set_attribute(document_, target, "state", kNeedsReview);
    if (!target.attributes.contains("xml:lang")) return;
    language_.empty() ? remove_attribute(document_, target, "xml:lang")
                      : set_attribute(document_, target, "xml:lang", language_);
  }

  void fill(const MarkupNode& element, const Content& content) {
    if (!element.end_tag().empty()) return document_.edit(element.content, content);
    document_.edit({element.range.end - 2, element.range.end},
                   [content, name = name_of(element)](const Document::Writer& writer) {
                     return fmt::format(">{}</{}>", content(writer), name);
                   });
  }

  void write_target(const MarkupNode& source, const MarkupNode* target, const Content& content) {
    if (target != nullptr) return fill(*target, content);
    const std::string& bytes = document_.text();
    const std::string prefix = name_of(source).substr(0, name_of(source).find(':') + 1);
    const std::size_t indent = bytes.find_last_not_of(" \t\r\n", source.range.begin - 1) + 1;
    std::string start =
        fmt::format("{}<{}target{}", TextRange{indent, source.range.begin}.of(bytes), prefix,
                    namespaces_lacking(source, nullptr));
    if (source.attribute("xml:space") == "preserve") start += R"( xml:space="preserve")";
    if (!is_version_2_) start += fmt::format(R"( state="{}")", kNeedsReview);
    document_.edit({source.range.end, source.range.end}, [=](const Document::Writer& writer) {
      return fmt::format("{}>{}</{}target>", start, content(writer), prefix);
    });
  }

  static constexpr const char* kNeedsReview = "needs-review-translation";

  Document& document_;
  bool is_version_2_;
  bool has_gtk_marks_ = false;
  std::string language_;  // Of the targets.
  bool has_translations_ = false;
  int segments_ = 0;
  int filled_ = 0;
};

}  // namespace

const Catalogue kXliffCatalogue{
    .entries = xliff_entries, .retired = retired_unit, .adopt = adopt_namespaces};

void read_xliff(Document& document) {
  const MarkupNode root = read_xml(document, "xliff");
  XliffReader reader(document, root);
  reader.read(root, {});
  document.summary = reader.summary();
}

}  // namespace onmt
