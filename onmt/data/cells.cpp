#include "onmt/data/cells.h"

#include "onmt/base/line_reader.h"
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

RowEnd RowReader::add(std::string_view line, char separator, std::vector<std::string_view>& cells) {
  constexpr std::int64_t kMostLines = 1000;
  open_lines_ > 0 ? row_.append("\n").append(line) : row_.assign(line);
  const RowEnd end = split_cells(row_, true, cells, separator);
  const bool goes_on =
      end == RowEnd::inside_quotes && open_lines_ < kMostLines && row_.size() < kMaxLineBytes;
  open_lines_ = goes_on ? open_lines_ + 1 : 0;
  return end;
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
