#include "onmt/document/formats/android_text.h"

#include <unicode/unistr.h>
#include "onmt/document/formats/tags.h"

namespace onmt {
namespace {

class AndroidText {
 public:
  void add_children(const MarkupNode& parent) {
    using enum Fragment::Kind;
    for (const MarkupNode& node : parent.children) {
      if (node.kind == MarkupNode::Kind::text) {
        append(passage, Fragment::of_text(unescaped(node.text)));
      } else if (node.name == "g" || node.end_tag().empty()) {
        passage.push_back(Fragment::of_markup(node.name == "g"    ? object
                                              : node.name == "br" ? separator
                                                                  : point,
                                              node.range));
        follows_space_ = ends_in_layout = false;
      } else {
        const bool is_block = is_html_block(node.name);
        passage.push_back(Fragment::of_markup(is_block ? separator : open, node.start_tag()));
        add_children(node);
        passage.push_back(Fragment::of_markup(is_block ? separator : close, node.end_tag()));
      }
    }
  }

  Passage passage;
  bool ends_in_layout = false;

 private:
  // White space outside quotes is the file's layout, and counts as one space.
  std::string unescaped(std::string_view text) {
    static const Regex kPart(
        R"re((?s)(?:\\u[0-9A-Fa-f]{4})++|\\.?|"|[ \t\r\n]++|[^\\" \t\r\n]++)re");
    std::string result;
    for (const TextRange& range : kPart.find_all(text)) {
      const std::string_view part = range.of(text);
      if (part == "\"") {
        is_quoted_ = !is_quoted_;
        continue;
      }
      const bool is_layout = !is_quoted_ && is_ascii_space(part.front());
      if (is_layout && follows_space_) continue;
      follows_space_ = ends_in_layout = is_layout;
      if (part.starts_with("\\u") && part.size() > 2) {
        icu::UnicodeString::fromUTF8(part).unescape().toUTF8String(result);
      } else {
        result += is_layout       ? " "
                  : part == "\\n" ? "\n"
                  : part == "\\t" ? "\t"
                                  : part.substr(part.front() == '\\' ? 1 : 0);
      }
    }
    return result;
  }

  bool is_quoted_ = false;
  bool follows_space_ = true;
};

std::string android_escaped(std::string text) {
  static const Regex kSpecial(R"re(([\\'"]))re");
  static const Regex kSecondSpace("(?<= ) ");
  static const Regex kControl(R"([\x00-\x1F\x{FFFE}\x{FFFF}])");
  kSpecial.replace_all(text, "\\$1");
  replace_all(text, "\n", "\\n");
  replace_all(text, "\t", "\\t");
  kSecondSpace.replace_all(text, "\\u0020");
  kControl.replace_all(text, "\uFFFD");
  return text;
}

}  // namespace

Passage android_passage(const MarkupNode& element) {
  AndroidText text;
  text.add_children(element);
  if (text.ends_in_layout && text.passage.back().text.ends_with(' '))
    text.passage.back().text.pop_back();
  return std::move(text.passage);
}

std::string android_content(const Passage& passage, const Document::Writer& writer, bool as_cdata) {
  std::string content = writer.write(passage, [&](const Fragment& fragment) {
    const std::string text = android_escaped(fragment.text);
    return as_cdata ? text : escape_text(Fragment::of_text(text));
  });
  // Spaces at the ends would be dropped, and these signs would start a reference to a resource.
  if (content.starts_with(' ')) content.replace(0, 1, "\\u0020");
  if (content.ends_with(' ')) content.replace(content.size() - 1, 1, "\\u0020");
  if (content.starts_with('@') || content.starts_with('?')) content.insert(0, "\\");
  if (!as_cdata) return content;
  replace_all(content, "]]>", "]]]]><![CDATA[>");
  return "<![CDATA[" + content + "]]>";
}

}  // namespace onmt
