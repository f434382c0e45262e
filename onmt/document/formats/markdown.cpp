#include <fmt/format.h>
#include "onmt/document/formats/formats.h"
#include "onmt/document/formats/front_matter.h"
#include "onmt/document/formats/markdown_inlines.h"
#include "onmt/text/unicode.h"

namespace onmt {
namespace {

// As GitHub names a heading's anchor.
std::string slug_of(cmark_node* node) {
  static const Regex kDropped(R"([^\p{L}\p{M}\p{N}_ -])");
  std::string slug(type_of(node) == "html_inline" ? "" : lower_cased(literal_of(node)));
  kDropped.replace_all(slug, "");
  std::ranges::replace(slug, ' ', '-');
  for (cmark_node* child : children_of(node)) slug += slug_of(child);
  return slug;
}

class MarkdownReader {
 public:
  MarkdownReader(Document& document, std::size_t begin)
      : document_(document), bytes_(document.text()), lines_(document.lines()) {
    static const Regex kAnchorLink(R"((?:\]\(|\]: *|href=")#\K[\w-]+)");
    std::erase_if(lines_, [&](const TextRange& line) { return line.begin < begin; });
    for (const TextRange& link : kAnchorLink.find_all(bytes_))
      linked_.emplace(lower_cased(link.of(bytes_)));
    const MarkdownTree tree = parse_markdown(bytes_.substr(begin));
    for (cmark_node* node : all_nodes(tree)) {
      const std::string_view type = type_of(node);
      if (type == "paragraph" || type == "heading") read_leaf(node);
      if (type == "table") read_table(node);
      if (type == "html_block") read_html_block(node);
    }
  }

 private:
  // The parser counts lines and columns from 1.
  TextRange line(int number) const {
    return lines_[std::clamp<std::size_t>(number, 1, lines_.size()) - 1];
  }
  std::size_t start_of(cmark_node* node) const {
    const TextRange first = line(cmark_node_get_start_line(node));
    return std::min(first.begin + std::max(cmark_node_get_start_column(node), 1) - 1, first.end);
  }
  std::size_t past(const Regex& pattern, std::size_t place) const {
    const std::vector<TextRange> match = pattern.find(bytes_.substr(place));
    return place + (match.empty() ? 0 : match[0].end);
  }
  std::size_t past_margin(int number) const {
    static const Regex kMargin(R"(^[ \t>]*+)");
    return past(kMargin, line(number).begin);
  }

  // Its first lines may be definitions of links. One that a table interrupts has no place of its
  // own.
  void read_leaf(cmark_node* node) {
    static const Regex kHashes(R"(^#{1,6}[ \t]++)");
    static const Regex kLineEnd(R"(^[ \t]*+(?:#++[ \t]*+)?(?:[\r\n]|\z))");
    static const Regex kNoProse(R"(^(?:\$\$|import .* from ['"]))");
    const bool is_heading = type_of(node) == "heading";
    cmark_node* placed = cmark_node_get_start_line(node) == 0 && cmark_node_next(node) != nullptr
                             ? cmark_node_next(node)
                             : node;
    const int first = cmark_node_get_start_line(placed);
    for (int number = first; number <= std::max(first, cmark_node_get_end_line(placed)); ++number) {
      std::size_t begin = number == first ? start_of(placed) : past_margin(number);
      if (is_heading) begin = past(kHashes, begin);
      const std::optional<MarkdownInlines> inlines = MarkdownInlines::trace(node, bytes_, begin);
      if (!inlines || !kLineEnd.occurs_in(bytes_.substr(inlines->range.end))) continue;
      if (kNoProse.occurs_in(bytes_.substr(begin))) return;
      return is_heading ? add(*inlines, MarkdownPlace::heading, anchor_for(node))
                        : add(*inlines, MarkdownPlace::paragraph);
    }
    leave(start_of(placed));
  }

  // The links within the file that lead to a heading must still do so once it is translated.
  std::string anchor_for(cmark_node* heading) {
    std::string slug = slug_of(heading);
    if (const int earlier = slugs_[slug]++; earlier > 0) slug += fmt::format("-{}", earlier);
    return linked_.contains(slug) ? fmt::format(R"( <a id="{}"></a>)", slug) : "";
  }

  void read_table(cmark_node* table) {
    static const Regex kFirstBar(R"(^\|?[ \t]*+)");
    static const Regex kBar(R"(^[ \t]*+\|[ \t]*+)");
    const std::vector<cmark_node*> rows = children_of(table);
    for (cmark_node* row : rows) {
      const int number = row != rows.front() ? cmark_node_get_start_line(row) : header_line(table);
      const std::size_t start =
          number == cmark_node_get_start_line(table) ? start_of(table) : past_margin(number);
      std::size_t at = past(kFirstBar, start);
      for (cmark_node* cell : children_of(row)) {
        const std::optional<MarkdownInlines> inlines = MarkdownInlines::trace(cell, bytes_, at);
        if (!inlines) {
          leave(at);
          break;
        }
        add(*inlines, at == start ? MarkdownPlace::bare_cell : MarkdownPlace::cell);
        at = past(kBar, inlines->range.end);
      }
    }
  }

  // The table starts with any paragraph that it has interrupted.
  int header_line(cmark_node* table) const {
    static const Regex kDelimiterRow(R"(^[ \t>|:]*+-[ \t|:-]*+$)");
    if (cmark_node* body = cmark_node_next(cmark_node_first_child(table)))
      return cmark_node_get_start_line(body) - 2;
    int number = cmark_node_get_start_line(table);
    while (number < std::ssize(lines_) && !kDelimiterRow.occurs_in(line(number + 1).of(bytes_)))
      ++number;
    return number;
  }

  void read_html_block(cmark_node* node) {
    const std::string_view literal = literal_of(node);
    const int last = cmark_node_get_start_line(node) +
                     static_cast<int>(std::ranges::count(trimmed(literal), '\n'));
    const TextRange range{start_of(node), std::max(start_of(node), line(last).end)};
    // In a quotation, each line's > would be taken for text.
    if (split_words(range.of(bytes_)) != split_words(literal)) return;
    Document block(document_.location(range.begin), std::string(range.of(bytes_)));
    block.treatment = document_.treatment;
    try {
      read_html(block);
    } catch (const InputError&) {
      return leave(range.begin, "this block of HTML is unfinished, and is copied");
    }
    if (block.passages().empty()) return;
    document_.edit(range, [range, content = document_.embed(std::move(block))](
                              const Document::Writer& writer) {
      // Most tags start a block only while they are alone on their line.
      static const Regex kLoneTag(R"(^(<[^<>]*>)[ \t]*\R[ \t]*)");
      const std::string source = writer.raw(range);
      std::string bytes = content(writer);
      const std::vector<TextRange> tag = kLoneTag.find(source);
      if (tag.empty() || kLoneTag.occurs_in(bytes)) return bytes;
      const std::size_t place = bytes.find(tag[1].of(source));
      return place == std::string::npos ? bytes
                                        : std::string(tag[0].of(source))
                                              .append(trimmed(bytes.erase(place, tag[1].size())));
    });
  }

  void add(const MarkdownInlines& inlines, MarkdownPlace place, const std::string& ending = {}) {
    for (const MarkdownInlines& description : inlines.descriptions)
      add(description, is_in_table(place) ? MarkdownPlace::cell : MarkdownPlace::description);
    if (!has_letter(text_of(inlines.fragments))) return;
    const std::size_t passage = document_.add(inlines.fragments, inlines.range.begin);
    document_.edit(
        inlines.range, [=, has_escapes = inlines.has_escapes](const Document::Writer& writer) {
          std::optional<std::string> bytes = write_markdown(writer, passage, place, has_escapes);
          if (bytes) *bytes += ending;
          return bytes;
        });
  }

  void leave(std::size_t place,
             const char* why = "this Markdown is too intricate to be translated, and is copied") {
    document_.edit({place, place},
                   [why, passage = document_.add({}, place)](const Document::Writer& writer) {
                     writer.add_notice(passage, Notice::Kind::unchanged, why);
                     return std::nullopt;
                   });
  }

  Document& document_;
  std::string_view bytes_;
  std::vector<TextRange> lines_;  // After the front matter.
  StringSet linked_;
  StringMap<int> slugs_;
};

}  // namespace

void read_markdown(Document& document) {
  document.decode();
  document.mend_line_ends();
  require_modest_markdown(document);
  const MarkdownReader reader(document, read_front_matter(document));
}

}  // namespace onmt
