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
  TableReader(Document& document, std::string_view separators)
      : document_(document), lines_(document.lines()), separators_(separators) {}

  void read() {
    const std::vector<bool> is_wanted = find_header();
    for (std::vector<std::string_view> cells; next_row(cells);) {
      // Its cells may have moved to other columns.
      if (cells.size() > is_wanted.size() && !is_blank(cells[is_wanted.size()])) {
        throw InputError(document_.location(row_.begin),
                         "this row has more cells than the header; a cell that holds the separator "
                         "needs quotes, with no space before them");
      }
      for (std::size_t column = 0; column < std::min(cells.size(), is_wanted.size()); ++column) {
        if (is_wanted[column]) read_cell(cells[column]);
      }
    }
  }

 private:
  // The header is the first row that has all the columns, with any of the separators. A title or
  // Excel's hint may come before it. Returns whether each column is wanted.
  std::vector<bool> find_header() {
    constexpr std::size_t kMostRowsAbove = 20;
    const auto line_at = [&](std::size_t index) { return lines_[index].of(document_.text()); };
    for (; next_ < std::min(lines_.size(), kMostRowsAbove) && !document_.columns.empty(); ++next_) {
      for (const char separator : separators_) {
        const Tokens headings = headings_in(line_at(next_), separator);
        std::vector<bool> is_wanted(headings.size());
        const auto find = [&](const std::string& name) {
          bool is_found = false;
          for (std::size_t column = 0; column < headings.size(); ++column) {
            if (case_folded(composed(headings[column])) == case_folded(composed(name)))
              is_found = is_wanted[column] = true;
          }
          return is_found;
        };
        const bool is_likeliest = headings.size() > 1 || line_at(next_).find_first_of(
                                                             separators_) == std::string_view::npos;
        if (!is_likeliest || !std::ranges::all_of(document_.columns, find)) continue;
        separator_ = separator;
        ++next_;
        return is_wanted;
      }
    }
    if (is_blank(document_.text())) return {};
    const std::string wanted =
        document_.columns.empty()
            ? "name the columns to translate, with -columns"
            : fmt::format("no header has the columns {}", excerpt(join(document_.columns, ", ")));
    throw InputError(document_.location(0),
                     fmt::format("{}; the first row is: {}", wanted, excerpt(line_at(0))));
  }

  static Tokens headings_in(std::string_view line, char separator) {
    std::vector<std::string_view> cells;
    Tokens headings;
    if (split_cells(line, true, cells, separator) != RowEnd::complete) return headings;
    for (const std::string_view cell : cells) headings.emplace_back(trimmed(unquoted(cell)));
    return headings;
  }

  // The cells lie in the document. A row goes on over the line ends that are within quotes.
  bool next_row(std::vector<std::string_view>& cells) {
    const std::string_view bytes = document_.text();
    if (next_ >= lines_.size()) return false;
    row_ = lines_[next_++];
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
  std::string_view separators_;
  char separator_ = 0;
  std::size_t next_ = 0;
  TextRange row_;
  bool is_quoted_ = true;  // Whether the row's quotes are syntax.
};

}  // namespace

void read_csv(Document& document) {
  document.decode();
  TableReader(document, ",;\t|").read();
}

void read_tsv(Document& document) {
  document.decode();
  TableReader(document, "\t").read();
}

}  // namespace onmt
