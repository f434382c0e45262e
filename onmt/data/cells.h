#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// A spreadsheet puts a cell in quotes if it holds a quote, a separator or a line break, and doubles
// the cell's own quotes.
namespace onmt {

enum class RowEnd { complete, inside_quotes, malformed };

// The cells keep their quotes. Without `quoted`, quotes are only text.
RowEnd split_cells(std::string_view row, bool quoted, std::vector<std::string_view>& cells,
                   char separator = '\t');

// Puts lines together into rows, since a cell in quotes may hold line breaks.
class RowReader {
 public:
  // Splits the row that this line ends, or goes on with. A row that is too long is not left open.
  RowEnd add(std::string_view line, char separator, std::vector<std::string_view>& cells);

  std::int64_t open_lines() const { return open_lines_; }  // Of a row that is still inside quotes.
  std::string_view row() const { return row_; }

 private:
  std::string row_;
  std::int64_t open_lines_ = 0;
};

// A tab if the row has one, and otherwise whatever ends its first cell.
char separator_of(std::string_view row);

std::string_view inside_quotes(std::string_view cell);

// The text that the cell stands for.
std::string unquoted(std::string_view cell);

}  // namespace onmt
