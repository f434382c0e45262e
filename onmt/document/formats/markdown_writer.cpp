#include <fmt/format.h>
#include "onmt/document/formats/markdown_inlines.h"
#include "onmt/document/formats/wrapping.h"

namespace onmt {
namespace {

// Each is tried if the one before gives other elements. The first keeps the file pleasant to read.
enum class Caution { none, escapes, html_emphasis };

// The types of the elements that the bytes have by themselves, in no order.
Tokens skeleton_of(std::string bytes, MarkdownPlace place) {
  static const Regex kMargin(R"((\r\n?|\n)[ \t>]*+)");
  kMargin.replace_all(bytes, "$1");
  const MarkdownTree tree = parse_markdown(
      place == MarkdownPlace::paragraph || place == MarkdownPlace::bare_cell ? bytes
                                                                             : "x " + bytes);
  Tokens types;
  for (cmark_node* node : all_nodes(tree)) {
    if (type_of(node) != "text" && type_of(node) != "softbreak") types.emplace_back(type_of(node));
  }
  std::ranges::sort(types);
  return types;
}

std::string markdown_escaped(std::string text, MarkdownPlace place, Caution caution) {
  // No skeleton would show these.
  static const Regex kUnseen(R"(\\(?![\p{L}\p{N} ])|&(?=#?\w+;)|^ *\K>)");
  static const Regex kActive(
      R"([*`\[\]<>~]|(?<![\p{L}\p{N}])_|_(?![\p{L}\p{N}])|\\(?![\p{L}\p{N} ])|&(?=#?\w+;)|!$|^[(:]|^ *(?:\d+\K[.)](?= |$)|\K[-+=#|]))");
  static const Regex kBracket(R"([\[\]])");
  static const Regex kLastHashes(R"((?<= )#(?=#* *$))");
  (caution == Caution::none ? kUnseen : kActive).replace_all(text, "\\$0");
  if (place == MarkdownPlace::description && caution == Caution::none)
    kBracket.replace_all(text, "\\$0");
  if (place == MarkdownPlace::heading) kLastHashes.replace_all(text, "\\$0");
  if (is_in_table(place)) {
    replace_all(text, "\\|", "|");
    replace_all(text, "|", "\\|");
  }
  replace_all(text, "\n", "&#10;");
  replace_all(text, "\r", "&#13;");
  if (caution != Caution::none) replace_all(text, "\t", "&#9;");
  return text;
}

// Empty for other markup.
std::string_view html_name_of(std::string_view mark) {
  return mark == "*" || mark == "_"     ? "em"
         : mark == "**" || mark == "__" ? "strong"
         : mark.starts_with('~')        ? "del"
                                        : "";
}

// A passage is parsed by itself, without the definitions of its links, so these then get an
// address.
enum class Links { as_written, inline_only };

std::string written_markdown(const Passage& translation, const Document::Writer& writer,
                             MarkdownPlace place, Caution caution, Links links) {
  using enum Fragment::Kind;
  Passage fragments;
  for (Fragment fragment :
       caution == Caution::html_emphasis ? translation : rewrapped(translation)) {
    if (fragment.kind == wrap && (caution == Caution::html_emphasis || fragment.text.empty()))
      continue;
    if (fragment.markup.empty() && fragment.kind != wrap) fragment.kind = text;
    append(fragments, std::move(fragment));
  }
  std::string bytes;
  std::vector<std::pair<std::size_t, std::size_t>>
      starts;  // Of open elements' content: new, and old.
  for (const Fragment& fragment : fragments) {
    std::string markup = writer.copy(fragment.markup);
    if (fragment.kind == close) {
      // A link whose text is its label needs the old text as a label.
      const std::string label = writer.raw({starts.back().second, fragment.markup.begin});
      if ((markup == "]" || markup == "][]") && label != bytes.substr(starts.back().first))
        markup = "][" + label + "]";
      if (links == Links::inline_only && markup.starts_with(']')) markup = "](.)";
      starts.pop_back();
    }
    const std::string_view name =
        fragment.kind == open || fragment.kind == close ? html_name_of(markup) : "";
    bytes += fragment.kind == text   ? markdown_escaped(fragment.text, place, caution)
             : fragment.kind == wrap ? fragment.text
             : caution == Caution::html_emphasis && !name.empty()
                 ? fmt::format("<{}{}>", fragment.kind == close ? "/" : "", name)
                 : markup;
    if (fragment.kind == open) starts.emplace_back(bytes.size(), fragment.markup.end);
  }
  return bytes;
}

Tokens with_html_emphasis(const Tokens& skeleton) {
  Tokens types;
  for (const std::string& type : skeleton) {
    const bool is_emphasis = type == "emph" || type == "strong" || type == "strikethrough";
    types.insert(types.end(), is_emphasis ? 2 : 1, is_emphasis ? "html_inline" : type);
  }
  std::ranges::sort(types);
  return types;
}

}  // namespace

std::optional<std::string> write_markdown(const Document::Writer& writer, std::size_t passage,
                                          MarkdownPlace place, bool has_escapes) {
  if (writer.is_unchanged(passage)) return std::nullopt;
  const auto skeleton = [&](const Passage& fragments, Caution caution) {
    return skeleton_of(written_markdown(fragments, writer, place, caution, Links::inline_only),
                       place);
  };
  const Tokens wanted = skeleton(writer.source(passage), Caution::escapes);
  for (const Caution caution : {Caution::none, Caution::escapes, Caution::html_emphasis}) {
    if (caution == Caution::none && has_escapes) continue;
    if (skeleton(writer.translation(passage), caution) ==
        (caution == Caution::html_emphasis ? with_html_emphasis(wanted) : wanted))
      return written_markdown(writer.translation(passage), writer, place, caution,
                              Links::as_written);
  }
  writer.add_notice(
      passage, Notice::Kind::unchanged,
      "the translation would change this paragraph's Markdown, so the source is copied");
  return std::nullopt;
}

}  // namespace onmt
