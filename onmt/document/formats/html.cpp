#include "onmt/document/formats/formats.h"
#include "onmt/document/formats/html_elements.h"
#include "onmt/document/formats/tags.h"
#include "onmt/text/languages.h"
#include "onmt/text/unicode.h"
#include "onmt/text/words.h"

namespace onmt {
namespace {

// After a whole word, unlike the 2 of km<sup>2</sup>. The model must not read it as part of that.
bool is_footnote_mark(const MarkupNode& node, const Passage& before) {
  static const Regex kWordEnd(R"((?:^|\p{L}{3}|\p{P})$)");
  static const Regex kMark(R"(^\s*(?:\P{L}*|\[\p{L}\])\s*$)");
  return node.name == "sup" && kMark.occurs_in(node.all_text()) && !before.empty() &&
         before.back().kind != Fragment::Kind::close && kWordEnd.occurs_in(before.back().text);
}

// Whether the text holds code that a server will run. The parser has seen it masked.
bool has_server_code(std::string_view text) { return text.find("<?") != std::string_view::npos; }

class HtmlReader {
 public:
  explicit HtmlReader(Document& document) : document_(document) {}

  void read_children(const MarkupNode& parent, bool is_translated) {
    if (holds_no_prose(parent)) return;
    const std::span<const MarkupNode> all = parent.children;
    for (std::size_t begin = 0, end = 0; begin < all.size(); begin = end) {
      while (is_translated && end < all.size() && is_phrasing(all, end)) ++end;
      if (end > begin) {
        read_run(all.subspan(begin, end - begin));
      } else if (all[end++].kind == MarkupNode::Kind::element) {
        read_element(all[begin], is_translated);
      }
    }
  }

 private:
  void read_element(const MarkupNode& element, bool is_parent_translated) {
    if (is_open_to_translation(element, is_parent_translated)) read_attributes(element);
    const std::size_t first = document_.passages().size();
    const bool outside = std::exchange(keeps_space_, keeps_space_ || element.name == "pre");
    read_children(element, translates(element, is_parent_translated));
    keeps_space_ = outside;
    // Without a value, an option submits its text, which must not change.
    if (element.name != "option" || element.attributes.contains("value") ||
        document_.passages().size() == first)
      return;
    const Fragment old = Fragment::of_text(join(split_words(element.all_text())));
    edit_attribute(document_, element, "value", [=](const Document::Writer& writer) {
      return writer.is_unchanged(first) ? std::nullopt
                                        : std::optional('"' + escape_attribute(old) + '"');
    });
  }

  // What said that it was in the source's language is now in the target's.
  void relabel(const MarkupNode& element) {
    const Sided<std::string>& languages = document_.treatment.reading.languages;
    for (const char* name : {"lang", "xml:lang"}) {
      const std::string own(element.attribute(name));
      if (!own.empty() && !languages.tgt.empty() &&
          (element.name == "html" || is_same_language(own, languages.src)))
        set_attribute(document_, element, name, languages.tgt);
    }
  }

  void read_attributes(const MarkupNode& element) {
    relabel(element);
    for (const std::string_view name : translatable_attributes(element)) {
      if (!has_server_code(element.attribute(name))) translate_attribute(document_, element, name);
    }
  }

  void add_fragments(std::span<const MarkupNode> nodes, Passage& fragments) {
    using enum Fragment::Kind;
    for (const MarkupNode& node : nodes) {
      if (node.kind == MarkupNode::Kind::text) {
        fragments.push_back(Fragment::of_text(node.text));
      } else if (node.kind == MarkupNode::Kind::other || is_footnote_mark(node, fragments)) {
        static const Regex kEchoes(R"(^<\?(?:=|php\s+(?:echo|print)\b))");
        const bool is_word = kEchoes.occurs_in(node.range.of(document_.text()));
        fragments.push_back(Fragment::of_markup(is_word ? object : point, node.range));
      } else if (!translates(node, true) || node.name == "select") {
        // An icon is no word of its sentence.
        const bool is_word =
            node.name != "svg" && !is_icon(node) && has_letter_or_digit(node.all_text());
        fragments.push_back(Fragment::of_markup(is_word ? object : point, node.range));
        read_element(node, true);
      } else {
        read_attributes(node);
        const bool is_paired = !node.end_tag().empty();
        const Fragment::Kind kind = is_paired ? open : node.name == "br" ? separator : point;
        fragments.push_back(Fragment::of_markup(kind, node.start_tag()));
        add_fragments(node.children, fragments);
        if (is_paired) fragments.push_back(Fragment::of_markup(close, node.end_tag()));
      }
    }
  }

  // An image between two words has a space on each side, of which the model sees one. The other
  // travels with the image.
  void keep_spaces_around_points(Passage& fragments) const {
    for (std::size_t index = 1; index + 1 < fragments.size(); ++index) {
      Fragment& fragment = fragments[index];
      if (fragment.kind == Fragment::Kind::point && fragments[index - 1].text.ends_with(' ') &&
          document_.text()[fragment.markup.end] == ' ' && !is_blank(fragments[index + 1].text))
        ++fragment.markup.end;
    }
  }

  // The white space around a run is the file's layout, and stays outside its range.
  void tidy_white_space(Passage& fragments, TextRange& range) const {
    keep_spaces_around_points(fragments);
    collapse_white_space(fragments);
    const std::string& bytes = document_.text();
    if (fragments.front().text.starts_with(' ') && is_ascii_space(bytes[range.begin])) {
      fragments.front().text.erase(0, 1);
      while (is_ascii_space(bytes[range.begin])) ++range.begin;
    }
    if (fragments.back().is_text() && is_ascii_space(bytes[range.end - 1])) {
      if (fragments.back().text.ends_with(' ')) fragments.back().text.pop_back();
      while (is_ascii_space(bytes[range.end - 1])) --range.end;
    }
  }

  // Links side by side, as in a menu, are no sentence.
  static bool is_row_of_links(std::span<const MarkupNode> run) {
    return std::ranges::count(run, "a", &MarkupNode::name) > 1 &&
           std::ranges::none_of(run, [](const MarkupNode& node) { return has_letter(node.text); });
  }

  void read_run(std::span<const MarkupNode> run) {
    if (is_row_of_links(run)) {
      for (const MarkupNode& node : run) read_run({&node, 1});
      return;
    }
    // An element around all of it is no part of a sentence, and may hold a menu.
    const auto is_seen = [](const MarkupNode& node) {
      return node.kind != MarkupNode::Kind::text || !is_blank(node.text);
    };
    if (const auto only = std::ranges::find_if(run, is_seen);
        std::ranges::count_if(run, is_seen) == 1 && only->kind == MarkupNode::Kind::element)
      return read_element(*only, true);
    if (std::ranges::any_of(run, [](const MarkupNode& node) { return has_server_code(node.text); }))
      return;
    Passage fragments;
    add_fragments(run, fragments);
    if (std::ranges::none_of(fragments,
                             [](const Fragment& fragment) { return has_letter(fragment.text); }))
      return;
    TextRange range{run.front().range.begin, run.back().range.end};
    if (!keeps_space_) tidy_white_space(fragments, range);
    const std::size_t passage = document_.add(std::move(fragments), range.begin);
    document_.edit(range, [=](const Document::Writer& writer) -> std::optional<std::string> {
      if (writer.is_unchanged(passage)) return std::nullopt;
      return writer.write(writer.translation(passage), escape_text);
    });
  }

  Document& document_;
  bool keeps_space_ = false;  // Within <pre>.
};

// A browser would not take the page for UTF-8, which did not matter while it was all ASCII.
void declare_utf8_if_needed(Document& document, std::size_t place, bool is_xml) {
  const std::size_t count = document.passages().size();
  document.edit({place, place}, [=](const Document::Writer& writer) {
    static const Regex kBeyondAscii(R"([^\x00-\x7F])");
    for (std::size_t passage = 0; passage < count; ++passage) {
      for (const Fragment& fragment : writer.translation(passage)) {
        if (!writer.is_unchanged(passage) && kBeyondAscii.occurs_in(fragment.text))
          return is_xml ? R"(<meta charset="utf-8"/>)" : R"(<meta charset="utf-8">)";
      }
    }
    return "";
  });
}

}  // namespace

void read_html(Document& document) {
  static const Regex kCharset(
      R"((?is)<!--.*?-->(*SKIP)(*FAIL)|<meta\s[^<>]*?\bcharset\s*=\s*["']?([\w.:-]+))");
  const bool tells_encoding = document.decode(&kCharset);
  const MarkupNode root = parse_html(document);
  HtmlReader(document).read_children(root, true);

  // A fragment, which has none of these, takes the encoding of the page that it goes into.
  if (tells_encoding) return;
  static const Regex kDoctype(R"((?is)^(?:\s++|<!--.*?-->|<\?.*?\?>)*+<!doctype[^>]*>)");
  const MarkupNode* html = root.child("html");
  const MarkupNode* head = (html != nullptr ? *html : root).child("head");
  const MarkupNode* first =
      root.child("title") != nullptr ? root.child("title") : root.child("body");
  const bool is_xml = html != nullptr && html->attributes.contains("xmlns");
  if (head != nullptr || html != nullptr) {
    declare_utf8_if_needed(document, (head != nullptr ? head : html)->content.begin, is_xml);
  } else if (const auto doctype = kDoctype.find(document.text()); !doctype.empty()) {
    declare_utf8_if_needed(document, doctype[0].end, is_xml);
  } else if (first != nullptr) {
    declare_utf8_if_needed(document, first->range.begin, is_xml);
  }
}

}  // namespace onmt
