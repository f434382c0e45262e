#include "onmt/document/formats/run_paragraph.h"

#include <fmt/format.h>
#include "onmt/document/formats/office.h"
#include "onmt/document/formats/tags.h"
#include "onmt/text/unicode.h"

namespace onmt {
namespace {

// Equal for formats that look the same. Editors cut runs for their own notes, as on spelling.
std::string appearance_of(const MarkupNode& node) {
  static const StringSet kUnseen{"lang", "altLang",  "noProof", "dirty",
                                 "err",  "smtClean", "smtId",   "w:hint"};
  std::string inner;
  for (const auto& [name, value] : node.attributes) {
    if (!kUnseen.contains(name)) inner += fmt::format(" {}={}", name, value);
  }
  for (const MarkupNode& child : node.children) inner += appearance_of(child);
  const bool says_nothing = node.name.empty() || kUnseen.contains(node.name) ||
                            (inner.empty() && (node.name == "rPr" || node.name == "rFonts"));
  return says_nothing ? "" : fmt::format("<{}{}>", node.name, inner);
}

struct RunFormat {
  explicit RunFormat(const MarkupNode* run) {
    const MarkupNode* properties = run == nullptr ? nullptr : run->child("rPr");
    if (properties == nullptr) return;
    range = properties->range;
    appearance = appearance_of(*properties);
    for (const MarkupNode& each : properties->children) {
      is_code |= is_style_of_code(each.attribute(each.name == "rStyle"  ? "w:val"
                                                 : each.name == "latin" ? "typeface"
                                                                        : "w:ascii"));
    }
  }

  TextRange range;
  std::string appearance;
  bool is_code = false;
};

// A link may be longer than the words around it, and text without a format is likeliest to be
// plain.
RunFormat commonest_format(std::span<const MarkupNode> nodes) {
  StringMap<std::size_t> sizes;
  const MarkupNode* best = nullptr;
  std::size_t most = 0;
  for (const MarkupNode& run : nodes) {
    if (run.name != "r" || run.child("t") == nullptr || RunFormat(&run).is_code) continue;
    const std::string appearance = RunFormat(&run).appearance;
    const std::size_t size = sizes[appearance] +=
        (appearance.empty()                              ? 20
         : appearance.find("hlink") == std::string::npos ? 4
                                                         : 1) *
        run.all_text().size();
    if (size > std::exchange(most, std::max(most, size))) best = &run;
  }
  return RunFormat(best);
}

// How many fields a run opens, less those that it ends.
int fields_opened_by(const MarkupNode& run) {
  int count = 0;
  for (const MarkupNode& child : run.children) {
    const std::string_view type = child.attribute("w:fldCharType");
    count += type == "begin" ? 1 : type == "end" ? -1 : 0;
  }
  return count;
}

}  // namespace

class RunParagraph::Reader {
 public:
  Reader(RunParagraph& paragraph, const std::function<void(const MarkupNode&)>& read_within)
      : paragraph_(paragraph), read_within_(read_within) {}

  // Returns the format of their plain text.
  TextRange add(std::span<const MarkupNode> nodes) {
    const RunFormat plain = commonest_format(nodes);
    Stretch stretch;
    for (std::size_t index = 0; index < nodes.size(); ++index) {
      const MarkupNode& node = nodes[index];
      if (node.kind == MarkupNode::Kind::text || node.name == "proofErr") continue;
      const std::size_t field = fields_opened_by(node) > 0 && depth_ < kMostNestedElements
                                    ? size_of_field(nodes.subspan(index))
                                    : 0;
      if (node.name == "r" && field == 0) {
        add_run(node, plain, stretch);
        continue;
      }
      // Word marks the last edit with a bookmark, in the middle of any word.
      if (node.attribute("w:name") == "_GoBack") last_edit_ = node.attribute("w:id");
      if (node.name.starts_with("bookmark") && last_edit_ == node.attribute("w:id")) continue;
      end(stretch);
      field > 0 ? add_field(nodes.subspan(index, field)) : add_element(node);
      index += field > 0 ? field - 1 : 0;
    }
    end(stretch);
    return plain.range;
  }

 private:
  using enum Fragment::Kind;

  // Text in a format that is not the plain one.
  struct Stretch {
    std::string appearance;
    TextRange last_tag;  // Empty if there is no such text at hand.
  };

  void add_markup(Fragment::Kind kind, TextRange range, Role role) {
    paragraph_.fragments.push_back(Fragment::of_markup(kind, range));
    paragraph_.roles_[range.begin] = role;
  }

  void end(Stretch& stretch) {
    if (!stretch.last_tag.empty())
      add_markup(close, std::exchange(stretch, {}).last_tag, {.is_copied = false});
  }

  void add_run(const MarkupNode& run, const RunFormat& plain, Stretch& stretch) {
    const RunFormat format(&run);
    for (const MarkupNode& child : run.children) {
      const std::string& name = child.name;
      if (name.empty() || name == "rPr" || name == "lastRenderedPageBreak" || name == "softHyphen")
        continue;
      if (name != "t" && name != "noBreakHyphen") {
        end(stretch);
        read_within_(child);
        const bool ends_sentence = name == "tab" || name == "ptab" || name == "br" ||
                                   name == "cr" || name == "fldChar" || name == "instrText";
        add_markup(ends_sentence                        ? separator
                   : name == "object" || name == "ruby" ? object
                                                        : point,
                   child.range, {format.range, true});
        continue;
      }
      const std::string text = name == "t" ? child.all_text() : "-";
      if (text.empty()) continue;
      if (format.is_code) {
        end(stretch);
        add_markup(object, child.range, {format.range, true});
        continue;
      }
      // Nobody sees the format of one space.
      if (text != " " && (stretch.last_tag.empty() || format.appearance != stretch.appearance)) {
        end(stretch);
        if (format.appearance != plain.appearance) {
          add_markup(open, {child.range.begin, child.range.begin + 1},
                     {.format = format.range, .is_copied = false});
          stretch = {format.appearance, {child.range.end - 1, child.range.end}};
        }
      }
      append(paragraph_.fragments, Fragment::of_text(text));
    }
  }

  void add_within(TextRange start, std::span<const MarkupNode> content, TextRange finish) {
    add_markup(open, start, {});
    ++depth_;
    const TextRange format = add(content);
    --depth_;
    paragraph_.roles_[start.begin].format = format;
    add_markup(close, finish, {});
  }

  void add_element(const MarkupNode& element) {
    static const StringSet kWrappers{"hyperlink", "ins", "moveTo", "smartTag",
                                     "customXml", "dir", "bdo",    "sdt"};
    static const StringSet kWords{"fld", "fldSimple", "oMath", "oMathPara", "AlternateContent"};
    const MarkupNode* holder = element.name == "sdt" ? element.child("sdtContent") : &element;
    if (kWrappers.contains(element.name) && holder != nullptr) {
      std::span<const MarkupNode> content = holder->children;
      while (!content.empty() &&
             (content.front().name.empty() || content.front().name.ends_with("Pr")))
        content = content.subspan(1);
      if (!content.empty())
        return add_within({element.range.begin, content.front().range.begin}, content,
                          {holder->content.end, element.range.end});
    }
    if (element.name != "del" && element.name != "moveFrom") read_within_(element);
    add_markup(kWords.contains(element.name) ? object
               : element.name == "br"        ? separator
                                             : point,
               element.range, {});
  }

  // In runs, from its start. 0 if it ends in a later paragraph, as a table of contents does.
  static std::size_t size_of_field(std::span<const MarkupNode> nodes) {
    constexpr std::size_t kMostNodesOfField = 1000;
    int depth = 0;
    for (std::size_t index = 0; index < std::min(nodes.size(), kMostNodesOfField); ++index) {
      depth += fields_opened_by(nodes[index]);
      if (depth <= 0) return nodes[index].child("t") == nullptr ? index + 1 : 0;
    }
    return 0;
  }

  // A link's text is translated. What another field shows, such as a page's number, Word computes.
  void add_field(std::span<const MarkupNode> runs) {
    std::string instruction;
    for (std::size_t index = 0; index + 1 < runs.size(); ++index) {
      instruction += runs[index].all_text();
      const bool shows_result = std::ranges::any_of(
          runs[index].children,
          [](const MarkupNode& child) { return child.attribute("w:fldCharType") == "separate"; });
      if (!shows_result) continue;
      if (!trimmed(instruction).starts_with("HYPERLINK")) break;
      return add_within({runs.front().range.begin, runs[index].range.end},
                        runs.subspan(index + 1, runs.size() - index - 2), runs.back().range);
    }
    const bool is_seen =
        std::ranges::any_of(runs, [](const MarkupNode& run) { return run.child("t") != nullptr; });
    add_markup(is_seen ? object : point, {runs.front().range.begin, runs.back().range.end}, {});
  }

  RunParagraph& paragraph_;
  const std::function<void(const MarkupNode&)>& read_within_;
  std::optional<std::string> last_edit_;
  int depth_ = 0;
};

RunParagraph::RunParagraph(std::span<const MarkupNode> nodes, std::string prefix,
                           const std::function<void(const MarkupNode&)>& read_within)
    : prefix_(std::move(prefix)) {
  format_ = Reader(*this, read_within).add(nodes);
}

std::string RunParagraph::write(const Passage& translation, const Document::Writer& writer) const {
  using enum Fragment::Kind;
  std::string bytes;
  std::string words;
  std::vector<TextRange> formats{format_};
  const auto add_run = [&](TextRange format, const std::string& content) {
    bytes += fmt::format("<{0}r>{1}{2}</{0}r>", prefix_, writer.copy(format), content);
  };
  const auto end_words = [&] {
    if (!words.empty())
      add_run(formats.back(), fmt::format("<{0}t{1}>{2}</{0}t>", prefix_,
                                          prefix_ == "a:" ? "" : R"( xml:space="preserve")",
                                          std::exchange(words, {})));
  };
  for (const Fragment& fragment : translation) {
    if (fragment.markup.empty()) {
      words += escape_text(fragment);
      continue;
    }
    end_words();
    const Role& role = roles_.at(fragment.markup.begin);
    if (role.is_run_content) {
      add_run(role.format, writer.copy(fragment.markup));
    } else if (role.is_copied) {
      bytes += writer.copy(fragment.markup);
    }
    if (fragment.kind == open) formats.push_back(role.format);
    if (fragment.kind == close) formats.pop_back();
  }
  end_words();
  return bytes;
}

}  // namespace onmt
