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

// As in a browser, any element that the standard does not know counts too.
bool is_phrasing(std::span<const MarkupNode> siblings, std::size_t index) {
  static const Regex kStandsApart(
      "^(?:address|applet|area|article|aside|audio|base|blockquote|body|canvas|caption|center|col|"
      "colgroup|datalist|d[dlt]|details|dialog|dir|div|embed|fieldset|figcaption|figure|footer|"
      "form|"
      "frame|frameset|h[1-6r]|head|header|hgroup|html|iframe|legend|li|link|listing|main|map|"
      "marquee|"
      "menu|meta|nav|no(?:embed|frames|script)|object|[ou]l|optgroup|option|p|param|plaintext|pre|"
      "script|search|section|slot|style|summary|table|t(?:body|d|foot|h|head|r)|template|textarea|"
      "title|track|video|xmp)$");
  const MarkupNode& node = siblings[index];
  if (node.kind != MarkupNode::Kind::element || node.name == "svg" || node.name == "math")
    return true;
  if (node.name == "select") return is_control_in_sentence(siblings, index);
  if (node.name == "button" || node.name == "label" ? !is_control_in_sentence(siblings, index)
                                                    : kStandsApart.occurs_in(node.name))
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
