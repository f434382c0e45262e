#include "onmt/base/utf8.h"
#include "onmt/document/formats/formats.h"
#include "onmt/text/unicode.h"

namespace onmt {
namespace {

std::size_t width_of(std::string_view text) { return split_characters(text).size(); }

// A line's indent, with any marks of a quotation, and then any bullet.
struct Margin {
  explicit Margin(std::string_view line) {
    static const Regex kMargin(
        R"(^([ \t]*+(?:>[ \t]*+)*+)((?:[-*+•o]|\(?(?:\d{1,2}(?:\.\d+)*|[a-z])[.)])[ \t]++)?)");
    const std::vector<TextRange> groups = kMargin.find(line);
    indent = groups[1].of(line);
    size = groups[0].size();
  }

  bool has_bullet() const { return size > indent.size(); }

  std::string_view indent;
  std::size_t size = 0;
};

class WrappedReader {
 public:
  explicit WrappedReader(Document& document) : document_(document), lines_(document.lines()) {
    // A few lines may be longer than the rest were wrapped to, for an address.
    std::vector<std::size_t> widths;
    for (std::size_t index = 0; index + 1 < lines_.size(); ++index) {
      if (has_letter(line(index)) && has_letter(line(index + 1)))
        widths.push_back(width_of(line(index)));
    }
    std::ranges::sort(widths);
    constexpr std::size_t kNarrowest = 30;
    if (!widths.empty()) width_ = std::max(widths[widths.size() * 19 / 20], kNarrowest);
  }

  void read() {
    for (std::size_t first = 0, last = 0; first < lines_.size(); first = ++last) {
      if (!has_letter(line(first))) continue;
      while (last + 1 < lines_.size() && goes_on(last)) ++last;
      if (!is_code(first, last)) read_paragraph(first, last);
    }
  }

 private:
  std::string_view line(std::size_t index) const { return lines_[index].of(document_.text()); }
  std::string_view words(std::size_t index) const {
    return trimmed(line(index).substr(Margin(line(index)).size));
  }

  // A command after its prompt, or an indented block without punctuation that is no centred title.
  bool is_code(std::size_t first, std::size_t last) const {
    static const Regex kCodeMargin(R"(^(?:\t{1,2}| {2,12})$)");
    static const Regex kProse(
        R"([\p{L}\p{Pe}"][.,;:!?](?:\s|$)|^(?:\p{Lu}\p{Ll}* )(?:\p{L}+ ){2}|\p{Lo})");
    static const Regex kCommand(R"(^[^\p{Lu}]|\p{Ll}\p{Lu}|[=_])");
    if (words(first).starts_with("$ ")) return true;
    const Margin margin(line(first));
    if (margin.has_bullet() || !kCodeMargin.occurs_in(margin.indent) ||
        !kCommand.occurs_in(words(first)))
      return false;
    for (std::size_t index = first; index <= last; ++index) {
      if (kProse.occurs_in(words(index))) return false;
    }
    return true;
  }

  // Whether the next line is more of the same paragraph: it starts in the middle of a sentence, or
  // its first word would hardly have fitted on this one.
  bool goes_on(std::size_t index) const {
    static const Regex kColumns(R"(\S(?: {3}|\t))");
    static const Regex kSmallStart(R"(^\p{Ll})");
    const Margin margin(line(index));
    const Margin next_margin(line(index + 1));
    const std::string_view next = words(index + 1);
    static const Regex kPrompt("^[$#] ");
    if (kPrompt.occurs_in(words(index)) || kPrompt.occurs_in(next)) return false;
    if (!has_letter_or_digit(next) || next_margin.has_bullet() ||
        kColumns.occurs_in(words(index)) || kColumns.occurs_in(next) ||
        std::ranges::count(margin.indent, '>') != std::ranges::count(next_margin.indent, '>'))
      return false;
    const std::size_t next_word = is_written_without_spaces(first_character(next))
                                      ? 1
                                      : width_of(next.substr(0, next.find(' ')));
    if (5 * (width_of(line(index)) + next_word) >= 4 * width_) return true;
    return kSmallStart.occurs_in(next) && next_margin.size <= margin.size &&
           words(index).find(' ') != std::string_view::npos && !words(index).ends_with(':');
  }

  void read_paragraph(std::size_t first, std::size_t last) {
    std::string text;
    for (std::size_t index = first; index <= last; ++index) {
      static const Regex kHyphenated(R"(\p{L}-$)");
      const bool is_spaced = index > first && !is_written_without_spaces(last_character(text)) &&
                             !kHyphenated.occurs_in(words(index - 1));
      text.append(is_spaced ? " " : "").append(words(index));
    }
    const Margin margin(line(first));
    const std::string indent =
        last > first ? std::string(Margin(line(last)).indent)
                     : std::string(margin.indent).append(margin.size - margin.indent.size(), ' ');
    const TextRange range{lines_[first].begin + margin.size, lines_[last].end};
    const std::size_t passage = document_.add({Fragment::of_text(std::move(text))}, range.begin);
    // A line by itself may be a heading or a table's row, and stays one line.
    const std::size_t width = last > first ? width_ : std::string::npos;
    document_.edit(range,
                   [=, start = margin.size, line_end = std::string(document_.line_end())](
                       const Document::Writer& writer) -> std::optional<std::string> {
                     if (writer.is_unchanged(passage)) return std::nullopt;
                     return wrapped(writer.write(writer.translation(passage), &Fragment::text),
                                    width, start, line_end, indent);
                   });
  }

  static std::string wrapped(const std::string& text, std::size_t width, std::size_t column,
                             const std::string& line_end, const std::string& indent) {
    static const Regex kWord(
        R"( *+(?:[\p{Han}\p{Hiragana}\p{Katakana}]\p{P}*+|[^ \p{Han}\p{Hiragana}\p{Katakana}]++))");
    std::string result;
    for (const TextRange& range : kWord.find_all(text)) {
      std::string_view word = range.of(text);
      if (!result.empty() && column + width_of(word) > width) {
        word = trimmed(word);
        result += line_end + indent;
        column = indent.size();
      }
      result += word;
      column += width_of(word);
    }
    return result;
  }

  Document& document_;
  std::vector<TextRange> lines_;
  std::size_t width_ = 0;
};

}  // namespace

void read_wrapped_text(Document& document) {
  document.decode();
  WrappedReader(document).read();
}

}  // namespace onmt
