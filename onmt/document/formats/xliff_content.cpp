#include "onmt/document/formats/xliff_content.h"

namespace onmt {
namespace {

// A placeholder that has spaces or punctuation on both sides stands for a word.
bool stands_alone(std::span<const MarkupNode> siblings, std::size_t index) {
  static const Regex kEndsOpen(R"([\s\p{Ps}\p{Pi}"']$)");
  static const Regex kStartsOpen(R"(^[\s\p{P}])");
  return (index == 0 || kEndsOpen.occurs_in(siblings[index - 1].text)) &&
         (index + 1 == siblings.size() || kStartsOpen.occurs_in(siblings[index + 1].text));
}

// A text lies between its neighbours.
TextRange range_of_child(const MarkupNode& parent, std::size_t index) {
  const std::vector<MarkupNode>& all = parent.children;
  if (all[index].kind != MarkupNode::Kind::text) return all[index].range;
  return {index == 0 ? parent.content.begin : all[index - 1].range.end,
          index + 1 == all.size() ? parent.content.end : all[index + 1].range.begin};
}

}  // namespace

Passage XliffContent::passage_of(const MarkupNode& parent) {
  Passage fragments;
  add_children(parent, fragments);
  return fragments;
}

// Within a sentence, what is locked is one of its words. In a locked unit it parts the sentences.
void XliffContent::add_locked(TextRange range, Passage& fragments) const {
  const auto kind = is_translated_ ? Fragment::Kind::object : Fragment::Kind::separator;
  if (!fragments.empty() && fragments.back().kind == kind &&
      fragments.back().markup.end == range.begin) {
    fragments.back().markup.end = range.end;
  } else {
    fragments.push_back(Fragment::of_markup(kind, range));
  }
}

void XliffContent::add_children(const MarkupNode& parent, Passage& fragments) {
  using enum Fragment::Kind;
  for (std::size_t index = 0; index < parent.children.size(); ++index) {
    const MarkupNode& node = parent.children[index];
    const bool holds_text = node.name == "g" || node.name == "pc" || node.name == "mrk";
    const std::string_view own =
        node.attribute("mtype") == "protected" ? "no" : node.attribute("translate");
    const std::string id(node.attribute(node.name == "em" ? "startRef" : "id"));
    if (!own.empty()) spans_.push_back({id, own != "no"});

    if (!translates() && !holds_attribute(node, "translate", "yes")) {
      add_locked(range_of_child(parent, index), fragments);
    } else if (node.kind == MarkupNode::Kind::text) {
      fragments.push_back(Fragment::of_text(node.text));
    } else if (holds_text && !node.end_tag().empty()) {
      // A segment that the file marks is translated by itself.
      if (node.attribute("mtype") == "seg") fragments.push_back(Fragment::of_markup(separator, {}));
      fragments.push_back(Fragment::of_markup(open, node.start_tag()));
      add_children(node, fragments);
      fragments.push_back(Fragment::of_markup(close, node.end_tag()));
    } else {
      const bool is_word =
          (node.name == "x" || node.name == "ph") && stands_alone(parent.children, index);
      fragments.push_back(Fragment::of_markup(is_word ? object : point, node.range));
    }
    if (node.name == "em" || (!own.empty() && node.name != "sm"))
      std::erase_if(spans_, [&](const Span& span) { return span.id == id; });
  }
}

bool holds_attribute(const MarkupNode& element, std::string_view name, std::string_view value) {
  return element.attribute(name) == value ||
         std::ranges::any_of(element.children, [&](const MarkupNode& child) {
           return holds_attribute(child, name, value);
         });
}

Passage with_codes_in_order(Passage translation) {
  const auto is_code = [](const Fragment& fragment) { return !fragment.markup.empty(); };
  Passage codes;
  std::ranges::copy_if(translation, std::back_inserter(codes), is_code);
  std::ranges::sort(codes, {}, &Fragment::markup);
  auto next = codes.begin();
  for (Fragment& fragment : translation) {
    if (is_code(fragment)) fragment = *next++;
  }
  return translation;
}

}  // namespace onmt
