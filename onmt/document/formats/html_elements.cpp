#include "onmt/document/formats/html_elements.h"

#include "onmt/text/unicode.h"
#include "onmt/text/words.h"

namespace onmt {
namespace {

// As in "Click the <button>red button</button> to go on", unlike a row of them after a question.
bool is_control_in_sentence(std::span<const MarkupNode> siblings, std::size_t index) {
  static const Regex kGoesOn(R"(^\s*(?:\p{Ll}|[,.]))");
  static const Regex kLeadsOn(R"(\p{Ll},?\s*$)");
  const bool is_last = index + 1 == siblings.size();
  return (!is_last && kGoesOn.occurs_in(siblings[index + 1].text)) ||
         (is_last && index > 0 && kLeadsOn.occurs_in(siblings[index - 1].text));
}

// Nothing if it leaves the choice to its parent.
std::optional<bool> own_choice(const MarkupNode& element) {
  static const Regex kOptsOut(R"((?<!\S)notranslate(?!\S))");
  if (element.attributes.contains("translate")) {
    const std::string value = case_folded(element.attribute("translate"));
    if (value.empty() || value == "yes" || value == "no") return value != "no";
  }
  return kOptsOut.occurs_in(element.attribute("class")) ? std::optional(false) : std::nullopt;
}

}  // namespace

// Custom elements, whose names have a hyphen, count too.
bool is_phrasing(std::span<const MarkupNode> siblings, std::size_t index) {
  static const StringSet kNames{
      "a",      "abbr", "acronym", "b",     "bdi",  "bdo",    "big",     "br",       "cite",
      "code",   "data", "del",     "dfn",   "em",   "font",   "i",       "img",      "input",
      "ins",    "kbd",  "mark",    "meter", "nobr", "output", "picture", "progress", "q",
      "rp",     "rt",   "ruby",    "s",     "samp", "small",  "source",  "span",     "strike",
      "strong", "sub",  "sup",     "time",  "tt",   "u",      "var",     "wbr"};
  const MarkupNode& node = siblings[index];
  if (node.kind != MarkupNode::Kind::element || node.name == "svg" || node.name == "math")
    return true;
  if (node.name == "select") return is_control_in_sentence(siblings, index);
  if (node.name == "button" || node.name == "label"
          ? !is_control_in_sentence(siblings, index)
          : !kNames.contains(node.name) && node.name.find('-') == std::string::npos)
    return false;
  for (std::size_t child = 0; child < node.children.size(); ++child) {
    if (!is_phrasing(node.children, child)) return false;
  }
  return true;
}

bool holds_no_prose(const MarkupNode& element) {
  static const StringSet kNames{"script",   "style",  "svg", "math",    "textarea",
                                "noframes", "iframe", "xmp", "noembed", "plaintext"};
  return kNames.contains(element.name);
}

bool is_icon(const MarkupNode& element) {
  static const Regex kIconFont(R"((?<!\S)material-(?:icons|symbols))");
  return kIconFont.occurs_in(element.attribute("class"));
}

bool is_open_to_translation(const MarkupNode& element, bool parent_is) {
  return own_choice(element).value_or(parent_is);
}

bool translates(const MarkupNode& element, bool parent_does) {
  static const StringSet kCode{"code", "kbd", "samp", "var", "tt", "pre"};
  return !holds_no_prose(element) && !is_icon(element) &&
         own_choice(element).value_or(parent_does && !kCode.contains(element.name));
}

std::vector<std::string_view> translatable_attributes(const MarkupNode& element) {
  static const Regex kShownMeta(
      "(?i)^(?:description|keywords|application-name|(?:og|twitter):(?:title|description))$");
  const std::string& name = element.name;
  if (name == "style" || (name == "link" && element.attribute("rel").ends_with("stylesheet")))
    return {};  // Their title groups style sheets.
  std::vector<std::string_view> names{"alt",
                                      "title",
                                      "placeholder",
                                      "aria-label",
                                      "aria-description",
                                      "aria-placeholder",
                                      "aria-roledescription",
                                      "aria-valuetext"};
  if (name == "th") names.emplace_back("abbr");
  if (name == "option" || name == "optgroup" || name == "track") names.emplace_back("label");
  if (name == "meta" && (kShownMeta.occurs_in(element.attribute("name")) ||
                         kShownMeta.occurs_in(element.attribute("property"))))
    names.emplace_back("content");
  // A submit button that has a name sends its value to the server.
  const std::string type = name == "input" ? case_folded(element.attribute("type")) : "";
  if (type == "button" || type == "reset" ||
      (type == "submit" && element.attribute("name").empty()))
    names.emplace_back("value");
  return names;
}

}  // namespace onmt
