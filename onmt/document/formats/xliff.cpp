#include <fmt/format.h>

#include "onmt/document/formats/accelerators.h"
#include "onmt/document/formats/formats.h"
#include "onmt/document/formats/markup_tree.h"
#include "onmt/document/formats/tags.h"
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

// A placeholder that has spaces or punctuation on both sides stands for a word.
bool stands_alone(std::span<const MarkupNode> siblings, std::size_t index) {
  static const Regex kEndsOpen(R"([\s\p{Ps}\p{Pi}"']$)");
  static const Regex kStartsOpen(R"(^[\s\p{P}])");
  return (index == 0 || kEndsOpen.occurs_in(siblings[index - 1].text)) &&
         (index + 1 == siblings.size() || kStartsOpen.occurs_in(siblings[index + 1].text));
}

void add_xliff_fragments(const MarkupNode& parent, Passage& fragments) {
  using enum Fragment::Kind;
  for (std::size_t index = 0; index < parent.children.size(); ++index) {
    const MarkupNode& node = parent.children[index];
    const bool is_locked =
        node.attribute("translate") == "no" || node.attribute("mtype") == "protected";
    const bool holds_text = node.name == "g" || node.name == "pc" || node.name == "mrk";
    if (node.kind == MarkupNode::Kind::text) {
      fragments.push_back(Fragment::of_text(node.text));
    } else if (holds_text && !is_locked && !node.end_tag().empty()) {
      // A segment that the file marks is translated by itself.
      if (node.attribute("mtype") == "seg") fragments.push_back(Fragment::of_markup(separator, {}));
      fragments.push_back(Fragment::of_markup(open, node.start_tag()));
      add_xliff_fragments(node, fragments);
      fragments.push_back(Fragment::of_markup(close, node.end_tag()));
    } else {
      const bool is_placeholder = node.name == "x" || node.name == "ph";
      const bool is_word = is_locked || (is_placeholder && stands_alone(parent.children, index));
      fragments.push_back(Fragment::of_markup(is_word ? object : point, node.range));
    }
  }
}

void add_sources(const MarkupNode& element, Tokens& sources) {
  if (element.name == "source") return sources.push_back(element.all_text());
  for (const MarkupNode& child : element.children) add_sources(child, sources);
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
    if (element.name == (is_version_2_ ? "segment" : "trans-unit")) {
      if (scope.translates) read_unit(element, scope);
      return;
    }
    const std::size_t passages = document_.passages().size();
    for (const MarkupNode& child : element.children) read(child, scope);
    if (element.name == (is_version_2_ ? "xliff" : "file"))
      name_language(element, document_.passages().size() > passages);
  }

 private:
  void name_language(const MarkupNode& element, bool has_new_targets) {
    const char* attribute = is_version_2_ ? "trgLang" : "target-language";
    const std::string_view named = element.attribute(attribute);
    const std::string& language = document_.target_language();
    const Location at = document_.location(element.range.begin);
    if (!has_new_targets) return;
    if (named.empty() && !language.empty())
      return set_attribute(document_, element, attribute, language);
    if (named.empty() && is_version_2_)
      throw InputError(at, "XLIFF 2 needs a trgLang for its targets; give -tgt_lang");
    document_.require_target_language(std::string(named), element.range.begin);
  }

  // Somebody's translation is never overwritten. Some tools start a target as a copy of its source.
  bool is_open(const MarkupNode& unit, const MarkupNode& source, const MarkupNode* target) const {
    const MarkupNode* has_state = is_version_2_ ? &unit : target;
    const std::string_view state = has_state != nullptr ? has_state->attribute("state") : "";
    if (unit.attribute("approved") == "yes" || state == "final" || state == "signed-off" ||
        state == "reviewed")
      return false;
    if (target == nullptr || is_blank(target->all_text()) || state == "new" ||
        state == "needs-translation")
      return true;
    return (state.empty() || state == "initial") && target->all_text() == source.all_text();
  }

  void read_unit(const MarkupNode& unit, XliffScope scope) {
    const MarkupNode* source = unit.child("seg-source");
    if (source == nullptr) source = unit.child("source");
    if (source == nullptr) {
      throw InputError(document_.location(unit.range.begin),
                       fmt::format("this <{}> has no <source>", unit.name));
    }
    const MarkupNode* target = unit.child("target");
    if (source->children.empty() || !is_open(unit, *source, target)) return;
    Passage fragments;
    add_xliff_fragments(*source, fragments);
    if (!scope.within(*source).keeps_space) collapse_white_space(fragments);
    const auto accelerator = Accelerator::take_from(fragments, has_gtk_marks_);
    write_target(unit, *source, target, document_.add(std::move(fragments), source->range.begin),
                 accelerator);
  }

  void write_target(const MarkupNode& unit, const MarkupNode& source, const MarkupNode* target,
                    std::size_t passage, const std::optional<Accelerator>& accelerator) {
    constexpr const char* kNeedsReview = "needs-review-translation";
    const std::string& bytes = document_.text();
    const std::string_view source_tag = source.start_tag().of(bytes);
    const std::string name =  // With the source's namespace prefix.
        std::string(source_tag.substr(1, source_tag.find(source.name) - 1)) + "target";
    const auto between = [&](const std::string& before, const std::string& after) {
      return [=](const Document::Writer& writer) {
        const Passage& plain = writer.translation(passage);
        return before +
               writer.write(accelerator ? accelerator->put_into(plain) : plain, escape_text) +
               after;
      };
    };
    if (is_version_2_) {
      set_attribute(document_, unit, "state", "translated");
    } else if (target != nullptr) {
      set_attribute(document_, *target, "state", kNeedsReview);
    }

    if (target == nullptr) {
      const std::size_t indent = bytes.find_last_not_of(" \t\r\n", source.range.begin - 1) + 1;
      std::string start =
          fmt::format("{}<{}", TextRange{indent, source.range.begin}.of(bytes), name);
      if (source.attribute("xml:space") == "preserve") start += R"( xml:space="preserve")";
      if (!is_version_2_) start += fmt::format(R"( state="{}")", kNeedsReview);
      document_.edit({source.range.end, source.range.end}, between(start + ">", "</" + name + ">"));
    } else if (target->end_tag().empty()) {
      document_.edit({target->range.end - 2, target->range.end}, between(">", "</" + name + ">"));
    } else {
      document_.edit(target->content, between("", ""));
    }
  }

  Document& document_;
  bool is_version_2_;
  bool has_gtk_marks_ = false;
};

}  // namespace

void read_xliff(Document& document) {
  static const Regex kEncoding(R"(^<\?xml\s[^>]*?encoding\s*=\s*["']([\w.:-]+))");
  document.decode(&kEncoding);
  const MarkupNode tree = parse_xml(document);
  const MarkupNode* root = tree.child("xliff");
  if (root == nullptr) throw InputError(document.location(0), "its root element is not <xliff>");
  XliffReader(document, *root).read(*root, {});
}

}  // namespace onmt
