#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "onmt/base/line_reader.h"
#include "onmt/data/cells.h"
#include "onmt/data/line_faults.h"
#include "onmt/text/sides.h"
#include "onmt/text/words.h"

namespace onmt {

// What a config says about a path_tsv file. Whatever is unset is told from the file.
struct TableOptions {
  Tokens columns;  // The source's and the target's, by heading or by number from 1.
  std::optional<bool> header;
  std::optional<bool> quotes;
};

// Where the pairs of a tab-separated or CSV file are.
struct Table {
  // A row that has line breaks in its cells.
  struct TallRow {
    std::int64_t row = 0;
    std::int64_t extra_lines = 0;  // Summed over the rows up to this one.
  };

  std::int64_t pairs() const { return rows - first_row; }

  // The line on which a pair starts; both are counted from 0.
  std::int64_t first_line(std::int64_t pair) const;

  // Nothing if the row's text does not have the columns.
  std::optional<Sided<std::string>> pick(std::string_view row) const;

  // 0 if each line is simply a source and a target.
  std::uint64_t fingerprint() const;

  char separator = '\t';
  bool quoted = false;
  bool padded = false;                        // Rows may end in empty cells, as the first one does.
  std::optional<Sided<std::size_t>> columns;  // Without them, a row must have two cells.
  std::int64_t first_row = 0;                 // After any header.
  std::int64_t rows = 0;
  std::vector<TallRow> tall_rows;
  LineFaults misshapen;
  LineFaults empty;
};

// Follows a file both as plain text and as a spreadsheet's export, until it is clear which it is.
// In an export, a cell that holds a quote, tab or line break is in quotes, with its own doubled.
class TableScanner {
 public:
  TableScanner(std::string name, TableOptions options, Sided<std::string> languages);

  void add(const Line& line);

  // Logs what it has inferred.
  Table finish();

 private:
  using Cells = std::vector<std::string_view>;

  struct Reading {
    Table table;
    std::int64_t header_line = 0;
    Sided<std::string> headings;
    bool has_begun = false;  // A row with two cells of text has been seen.
  };

  void choose_separator(std::string_view row);
  void add_row(Reading& reading, std::int64_t line) const;
  void begin(Reading& reading, std::int64_t line) const;
  std::size_t find_column(const std::string& name, std::int64_t line) const;
  void add_quoted(const Line& line);
  void weigh_quotes(std::int64_t line);
  void rule_out_quotes(std::int64_t line);
  bool shows_quoting() const;

  std::string name_;
  TableOptions options_;
  Sided<std::string> languages_;  // Empty if the config names none.
  bool knows_separator_ = false;
  Cells cells_;  // Of the row at hand.
  Reading plain_;
  Reading quoted_{.table = {.quoted = true}};

  RowReader rows_;
  std::size_t line_width_ = 0;  // In cells, of the first line.
  bool is_ragged_ = false;      // Lines differ in their number of tabs.

  LineFaults quoted_cells_;
  bool has_bare_cell_ = false;
  bool has_doubled_quote_ = false;
  bool has_separator_in_cell_ = false;
  std::int64_t unlike_export_ = 0;  // The first line that no spreadsheet would have written.
};

}  // namespace onmt
