#include "onmt/data/cells.h"

#include "onmt/text/regex.h"

#include "onmt/text/words.h"

namespace onmt {

RowEnd split_cells(std::string_view row, bool quoted, std::vector<std::string_view>& cells,
                   char separator) {
  cells.clear();
  while (true) {
    std::size_t end = 0;
    while (quoted && row.substr(end).starts_with('"')) {
      end = row.find('"', end + 1);
      if (end++ == std::string_view::npos) return RowEnd::inside_quotes;
    }
    if (end == 0) end = std::min(row.find(separator), row.size());
    cells.push_back(row.substr(0, end));
    if (end == row.size()) return RowEnd::complete;
    if (row[end] != separator) return RowEnd::malformed;
    row.remove_prefix(end + 1);
  }
}

char separator_of(std::string_view row) {
  static const Regex kFirstCell(R"re(^(?:"[^"]*"|[^,;])*+(?=[,;]))re");
  const std::vector<TextRange> cell = kFirstCell.find(row);
  return cell.empty() || row.find('\t') != std::string_view::npos ? '\t' : row[cell[0].end];
}

std::string_view inside_quotes(std::string_view cell) {
  return cell.starts_with('"') ? cell.substr(1, cell.size() - 2) : cell;
}

std::string unquoted(std::string_view cell) {
  std::string text(inside_quotes(cell));
  if (cell.starts_with('"')) replace_all(text, "\"\"", "\"");
  return text;
}

}  // namespace onmt
