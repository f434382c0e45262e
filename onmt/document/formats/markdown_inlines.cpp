#include "onmt/document/formats/markdown_inlines.h"

#include "onmt/base/xml_reader.h"
#include "onmt/text/unicode.h"

namespace onmt {
namespace {

class InlineTracer {
 public:
  InlineTracer(std::string_view bytes, std::size_t begin, int depth)
      : bytes_(bytes), at_(begin), depth_(depth) {
    found.range = {begin, begin};
  }

  bool add_children(cmark_node* parent) {
    if (++depth_ > kMostNestedElements) return false;
    std::vector<OpenTag> tags;
    for (cmark_node* node : children_of(parent)) {
      if (!(type_of(node) == "html_inline" ? add_tag(node, tags) : add(node))) return false;
    }
    --depth_;
    found.range.end = at_;
    return true;
  }

  MarkdownInlines found;

 private:
  using enum Fragment::Kind;

  struct OpenTag {
    std::string name;
    std::size_t fragment;
  };

  // Moves past a match that starts here.
  bool take(const Regex& pattern) {
    const std::vector<TextRange> match = pattern.find(bytes_.substr(at_));
    at_ += match.empty() ? 0 : match[0].end;
    return !match.empty();
  }

  bool take_as(Fragment::Kind kind, const Regex& pattern) {
    const std::size_t begin = at_;
    if (!take(pattern)) return false;
    found.fragments.push_back(Fragment::of_markup(kind, {begin, at_}));
    return true;
  }

  bool add(cmark_node* node) {
    static const Regex kCode(R"((?s)^(`++)(?:[^`]++|(?!\1(?!`))`++)*+\1)");
    static const Regex kHardBreak(R"(^(?:[ \t]*+\\|[ \t]++)(?:\r\n?|\n)[ \t>]*+)");
    static const Regex kEmphasis("^[*_]");
    static const Regex kStrong(R"(^(?:\*\*|__))");
    static const Regex kStruck("^~~?");
    const std::string_view type = type_of(node);
    if (type == "text") return add_text(literal_of(node));
    if (type == "code") return take_as(object, kCode);
    if (type == "softbreak") return add_soft_break();
    if (type == "linebreak") return take_as(separator, kHardBreak);
    if (type == "link" || type == "image") return add_link(node);
    const Regex& mark = type == "emph" ? kEmphasis : type == "strong" ? kStrong : kStruck;
    return take_as(open, mark) && add_children(node) && take_as(close, mark);
  }

  // The next escape, reference or byte, and what it stands for.
  std::pair<std::size_t, std::string> unit_at(std::size_t place) const {
    static const Regex kEscape(
        R"(^(?:\\[!-/:-@\[-`{-~]|&(?:#\d{1,8}|#[xX][\dA-Fa-f]{1,8}|[A-Za-z]\w{1,31});))");
    const std::vector<TextRange> match = bytes_[place] == '\\' || bytes_[place] == '&'
                                             ? kEscape.find(bytes_.substr(place))
                                             : std::vector<TextRange>();
    if (match.empty()) return {1, {bytes_[place]}};
    const std::string_view written = bytes_.substr(place, match[0].size());
    if (written.front() == '\\') return {2, {written.back()}};
    return {written.size(), std::string(literal_of(all_nodes(parse_markdown(written)).back()))};
  }

  void add_words(TextRange range) {
    std::string words;
    for (std::size_t place = range.begin; place < range.end;) {
      const auto [size, meaning] = unit_at(place);
      found.has_escapes |= size > 1;
      words += meaning;
      place += size;
    }
    if (!words.empty()) append(found.fragments, Fragment::of_text(std::move(words)));
  }

  // CommonMark takes the syntax of its usual extensions and of templates for text. The groups are
  // what starts a line, a footnote's mark or an emoji's name, and a word such as a formula.
  bool add_text(std::string_view literal) {
    static const Regex kExtension(
        R"((^\[\^[^\]\s]++\]: *|^\[![A-Za-z]++\][-+]? *|^\[[ xX]\] +|^(?::::|!!!|\?\?\?).*| *\{:? ?[#.][^{}]*+\}$)|)"
        R"((\[\^[^\]\s]++\]|(?<!\w):[a-z][a-z\d_+-]*+:(?!\w))|)"
        R"(\{\{.{0,500}?\}\}|\{%.{0,500}?%\}|\[\[[^\[\]]++\]\]|(?<![\w\\])\$\$?(?![\s\d]+\p{L}{2})[^\s$](?:[^$]*[^\s$\\])?\$\$?(?!\w)|)"
        R"(\bhttps?://[^\s<]*[^\s<.,:;!?)'"\]\\])");
    TextRange written{at_, at_};
    while (!literal.empty()) {
      if (at_ >= bytes_.size()) return false;
      const auto [size, meaning] = unit_at(at_);
      if (meaning.empty() || !literal.starts_with(meaning)) return false;
      literal.remove_prefix(meaning.size());
      written.end = at_ += size;
    }
    const std::string_view raw = written.of(bytes_);
    std::size_t done = 0;
    for (std::vector<TextRange> groups; !(groups = kExtension.find(raw, done)).empty();
         done = groups[0].end) {
      add_words(TextRange{done, groups[0].begin}.shifted(written.begin));
      found.fragments.push_back(Fragment::of_markup(!groups[1].empty()   ? separator
                                                    : !groups[2].empty() ? point
                                                                         : object,
                                                    groups[0].shifted(written.begin)));
    }
    add_words({written.begin + done, written.end});
    return true;
  }

  // Between two lines of a sentence, it is a wrap. Beside a badge or a marker it must stay put.
  bool add_soft_break() {
    static const Regex kBreak(R"(^[ \t]*+(?:\r\n?|\n)[ \t>]*+)");
    static const Regex kOwnLine(R"(^(?:\[\^[^\]\s]++\]:|:::|\[?!\[|: |\{[{%:]))");
    const std::size_t begin = at_;
    if (!take(kBreak)) return false;
    Passage& all = found.fragments;
    const auto last = std::find_if(all.rbegin(), all.rend(), [](const Fragment& each) {
      return each.kind == separator || each.kind == wrap || has_letter(each.text);
    });
    const bool is_in_sentence = last != all.rend() && last->kind != separator;
    if (!is_in_sentence || kOwnLine.occurs_in(bytes_.substr(at_))) {
      all.push_back(Fragment::of_markup(separator, {begin, at_}));
    } else {
      append(all, Fragment::of_text(" "));
      all.push_back({wrap, std::string(TextRange{begin, at_}.of(bytes_))});
    }
    return true;
  }

  bool add_link(cmark_node* node) {
    static const Regex kAutolink(R"(^<[^<>]*+>)");
    static const Regex kStart(R"(^!?\[)");
    static const Regex kEnd(
        R"re((?s)^\](?:\(\s*+(?:<(?:[^<>\\\n]|\\.)*+>|((?:[^ \t\r\n()\\]++|\\\S?|\((?1)?\))++))?)re"
        R"re((?:\s[\s>]*+(?:"(?:[^"\\]++|\\.)*+"|'(?:[^'\\]++|\\.)*+'|\((?:[^()\\]++|\\.)*+\)))?\s*+\)|\[(?:[^\[\]\\]++|\\.)*+\])?)re");
    if (take_as(object, kAutolink)) return true;
    if (type_of(node) == "link")
      return take_as(open, kStart) && add_children(node) && take_as(close, kEnd);
    const std::size_t begin = at_;
    if (!take(kStart)) return false;
    InlineTracer description(bytes_, at_, depth_);
    if (!description.add_children(node)) return false;
    const std::size_t tail = at_ = description.at_;
    if (!take(kEnd)) return false;
    // Without an address or a label of its own, its description is its label.
    if (at_ - tail > std::string_view("][]").size())
      found.descriptions.push_back(std::move(description.found));
    found.fragments.push_back(Fragment::of_markup(point, {begin, at_}));
    return true;
  }

  bool add_tag(cmark_node* node, std::vector<OpenTag>& tags) {
    static const Regex kName(R"(^<(/?)([\w-]+))");
    static const Regex kKept(
        R"((?i)^<(?:code|kbd|samp|var|tt|script|style|math|svg)\b|\stranslate=["']?no\b)");
    const std::string_view literal = literal_of(node);
    const std::size_t begin = at_;
    for (const char c : literal) {
      if (is_ascii_space(c)) continue;
      while (at_ < bytes_.size() && bytes_[at_] != c &&
             (is_ascii_space(bytes_[at_]) || bytes_[at_] == '>' || bytes_[at_] == '\\'))
        ++at_;
      if (at_ == bytes_.size() || bytes_[at_] != c) return false;
      ++at_;
    }
    Passage& all = found.fragments;
    const std::vector<TextRange> groups = kName.find(literal);
    const std::string name = groups.empty() ? "" : case_folded(groups[2].of(literal));
    all.push_back(Fragment::of_markup(name == "br" ? separator : point, {begin, at_}));
    if (groups.empty() || literal.ends_with("/>")) return true;
    if (groups[1].empty()) {
      if (std::ssize(tags) < kMostNestedElements) tags.push_back({name, all.size() - 1});
      return true;
    }
    const auto partner = std::find_if(tags.rbegin(), tags.rend(),
                                      [&](const OpenTag& each) { return each.name == name; });
    if (partner == tags.rend()) return true;
    const std::size_t first = partner->fragment;
    tags.erase(std::prev(partner.base()), tags.end());
    if (kKept.occurs_in(all[first].markup.of(bytes_))) {
      all[first] = Fragment::of_markup(object, {all[first].markup.begin, at_});
      all.resize(first + 1);
    } else {
      all[first].kind = open;
      all.back().kind = close;
    }
    return true;
  }

  std::string_view bytes_;
  std::size_t at_;
  int depth_;
};

}  // namespace

std::optional<MarkdownInlines> MarkdownInlines::trace(cmark_node* block, std::string_view bytes,
                                                      std::size_t begin) {
  InlineTracer tracer(bytes, begin, 0);
  return tracer.add_children(block) ? std::optional(std::move(tracer.found)) : std::nullopt;
}

}  // namespace onmt
