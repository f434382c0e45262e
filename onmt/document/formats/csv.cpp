#include <fmt/format.h>
#include "onmt/data/cells.h"
#include "onmt/document/formats/formats.h"
#include "onmt/options/yaml.h"
#include "onmt/text/unicode.h"

namespace onmt {
namespace {

// A spreadsheet would compute such a cell.
bool looks_like_formula(std::string_view text) {
  static const Regex kFormula(R"(^(?:[\t\r]|\s*[=+@＝＋＠－-]))");
  return kFormula.occurs_in(text);
}

class TableReader {
 public:
  // Without a separator, the header tells it.
  TableReader(Document& document, char separator)
      : document_(document), lines_(document.lines()), separator_(separator) {}

  void read() {
    std::vector<std::string_view> cells;
    std::vector<bool> is_wanted;
    while (next_row(cells)) {
      if (is_wanted.empty()) {
        is_wanted = wanted_among(cells);
        continue;
      }
      for (std::size_t column = 0; column < std::min(cells.size(), is_wanted.size()); ++column) {
        if (is_wanted[column]) read_cell(cells[column]);
      }
    }
  }

 private:
  // The cells lie in the document. A row goes on over the line ends that are within quotes.
  bool next_row(std::vector<std::string_view>& cells) {
    const std::string_view bytes = document_.text();
    while (next_ < lines_.size() && is_blank(lines_[next_].of(bytes))) ++next_;
    if (next_ == lines_.size()) return false;
    row_ = lines_[next_++];
    if (const std::string_view line = row_.of(bytes);
        row_.begin == 0 && line.starts_with("sep=") && line.size() == 5) {
      separator_ = line.back();  // A hint for Excel.
      return next_row(cells);
    }
    if (separator_ == 0)
      separator_ = row_.of(bytes).find_first_of(",;\t") == std::string_view::npos
                       ? ','
                       : separator_of(row_.of(bytes));
    constexpr std::size_t kMostLines = 1000;
    const TextRange first_line = row_;
    RowEnd end = split_cells(row_.of(bytes), true, cells, separator_);
    for (const std::size_t last = std::min(lines_.size(), next_ + kMostLines);
         end == RowEnd::inside_quotes && next_ < last;) {
      row_.end = lines_[next_++].end;
      end = split_cells(row_.of(bytes), true, cells, separator_);
    }
    // Many tab-separated files know no quotes, and have them as text.
    is_quoted_ = end == RowEnd::complete;
    if (end == RowEnd::malformed && separator_ == '\t' && row_ == first_line)
      end = split_cells(row_.of(bytes), false, cells, separator_);
    if (end == RowEnd::complete) return true;
    throw InputError(document_.location(row_.begin),
                     end == RowEnd::malformed
                         ? "a cell goes on after its closing quote; double the quotes within it"
                         : "a cell's opening quote is never closed");
  }

  std::vector<bool> wanted_among(std::span<const std::string_view> cells) const {
    Tokens headings;
    for (const std::string_view cell : cells) headings.emplace_back(trimmed(text_in(cell)));
    const Location at = document_.location(row_.begin);
    const std::string all = excerpt(join(headings, ", "));
    if (document_.columns.empty())
      throw InputError(
          at, fmt::format("name the columns to translate, with -columns; the header has {}", all));
    std::vector<bool> is_wanted(cells.size());
    for (const std::string& name : document_.columns) {
      const auto is_named = [&](const std::string& heading) {
        return case_folded(composed(heading)) == case_folded(composed(name));
      };
      if (std::ranges::none_of(headings, is_named))
        throw InputError(
            at, fmt::format("there is no column '{}'; the header has {}", excerpt(name), all));
      for (std::size_t column = 0; column < cells.size(); ++column)
        is_wanted[column] = is_wanted[column] || is_named(headings[column]);
    }
    return is_wanted;
  }

  std::string text_in(std::string_view cell) const {
    return is_quoted_ ? unquoted(cell) : std::string(cell);
  }

  void read_cell(std::string_view cell) {
    const std::string source = text_in(cell);
    if (!has_letter(source) || trimmed(source).starts_with('=')) return;
    const TextRange range =
        TextRange{0, cell.size()}.shifted(cell.data() - document_.text().data());
    const std::size_t passage = document_.add({Fragment::of_text(source)}, range.begin);
    const bool had_quotes = is_quoted_ && cell.starts_with('"');
    document_.edit(
        range,
        [=, separator = separator_](const Document::Writer& writer) -> std::optional<std::string> {
          if (writer.is_unchanged(passage)) return std::nullopt;
          std::string text = writer.write(writer.translation(passage), &Fragment::text);
          if (looks_like_formula(text)) text.insert(0, "'");
          // A spreadsheet may be set to split at any of the usual separators.
          const std::string special =
              separator == '\t' ? "\t\r\n" : std::string(",;\t\r\n\"") + separator;
          if (!had_quotes && !text.starts_with('"') &&
              text.find_first_of(special) == std::string::npos)
            return text;
          replace_all(text, "\"", "\"\"");
          return '"' + text + '"';
        });
  }

  Document& document_;
  std::vector<TextRange> lines_;
  char separator_;
  std::size_t next_ = 0;
  TextRange row_;
  bool is_quoted_ = true;  // Whether the row's quotes are syntax.
};

}  // namespace

void read_csv(Document& document) {
  document.decode();
  TableReader(document, 0).read();
}

void read_tsv(Document& document) {
  document.decode();
  TableReader(document, '\t').read();
}

}  // namespace onmt
