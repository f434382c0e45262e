#include "onmt/data/table.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "onmt/base/log.h"
#include "onmt/base/random.h"
#include "onmt/data/column_names.h"
#include "onmt/options/scalar.h"
#include "onmt/options/yaml.h"
#include "onmt/text/regex.h"

namespace onmt {
namespace {

constexpr auto kNowhere = std::string_view::npos;
constexpr std::int64_t kMostTitleRows = 10;

bool is_padded(const std::vector<std::string_view>& cells) {
  return cells.size() > 2 && std::all_of(cells.begin() + 2, cells.end(), is_blank);
}

std::optional<Sided<std::string_view>> pair_among(const std::vector<std::string_view>& cells,
                                                  const Table& table) {
  const auto [src, tgt] = table.columns.value_or(Sided<std::size_t>{0, 1});
  if (cells.size() <= std::max(src, tgt)) return std::nullopt;
  if (!table.columns && cells.size() > 2 && !(table.padded && is_padded(cells)))
    return std::nullopt;
  return Sided<std::string_view>{cells[src], cells[tgt]};
}

std::optional<std::size_t> column_number(const std::string& name) {
  int number = 0;
  if (!scalar::parse(name, number) || number < 1) return std::nullopt;
  return number;
}

}  // namespace

std::int64_t Table::first_line(std::int64_t pair) const {
  const std::int64_t row = first_row + pair;
  const auto later = std::ranges::lower_bound(tall_rows, row, {}, &TallRow::row);
  return row + (later == tall_rows.begin() ? 0 : std::prev(later)->extra_lines);
}

std::optional<Sided<std::string>> Table::pick(std::string_view row) const {
  std::vector<std::string_view> cells;
  if (split_cells(row, quoted, cells, separator) != RowEnd::complete) return std::nullopt;
  const auto pair = pair_among(cells, *this);
  if (!pair) return std::nullopt;
  Sided<std::string> text;
  for (const Side side : kSides)
    text[side] = quoted ? unquoted((*pair)[side]) : std::string((*pair)[side]);
  return text;
}

std::uint64_t Table::fingerprint() const {
  if (!quoted && !padded && !columns && first_row == 0) return 0;
  const auto [src, tgt] = columns.value_or(Sided<std::size_t>{0, 1});
  return derive_key(first_row, quoted, src, tgt);
}

TableScanner::TableScanner(std::string name, TableOptions options, Sided<std::string> languages)
    : name_(std::move(name)), options_(std::move(options)), languages_(std::move(languages)) {
  if (options_.columns.empty()) return;
  // Headings are looked up once the header is met.
  const Sided<std::size_t> columns{column_number(options_.columns[0]).value_or(1) - 1,
                                   column_number(options_.columns[1]).value_or(2) - 1};
  plain_.table.columns = quoted_.table.columns = columns;
}

// Commas are text in any file whose name does not say CSV. In CSV, quotes are never just text.
void TableScanner::choose_separator(std::string_view row) {
  static const Regex kCsv(R"((?i)\.csv(?:\.\w+)?$)");
  knows_separator_ =
      !kCsv.occurs_in(name_) || row.find_first_of("\t,;") != kNowhere;  // Not a title.
  if (!kCsv.occurs_in(name_) || separator_of(row) == '\t') return;
  plain_.table.separator = quoted_.table.separator = separator_of(row);
  options_.quotes = options_.quotes.value_or(true);
}

void TableScanner::add(const Line& line) {
  if (!knows_separator_) choose_separator(line.text);
  if (options_.quotes != true) {
    split_cells(line.text, false, cells_, plain_.table.separator);
    if (!is_blank(line.text)) {
      if (line_width_ == 0) line_width_ = cells_.size();
      is_ragged_ |= cells_.size() != line_width_;
    }
    add_row(plain_, line.number);
  }
  if (options_.quotes != false && unlike_export_ == 0) add_quoted(line);
}

void TableScanner::add_quoted(const Line& line) {
  const std::int64_t start = line.number - rows_.open_lines();
  const RowEnd end = rows_.add(line.text, quoted_.table.separator, cells_);
  if (rows_.open_lines() > 0) return;
  if (end != RowEnd::complete) return rule_out_quotes(start);

  if (Table& table = quoted_.table; start < line.number) {
    table.tall_rows.push_back({table.rows, line.number - 1 - table.rows});
  }
  if (!options_.quotes) weigh_quotes(start);
  add_row(quoted_, start);
}

void TableScanner::weigh_quotes(std::int64_t line) {
  for (const std::string_view cell : cells_) {
    const bool has_inner_quote = inside_quotes(cell).find('"') != kNowhere;
    if (!cell.starts_with('"')) {
      has_bare_cell_ |= !cell.empty();
      if (has_inner_quote) return rule_out_quotes(line);
      continue;
    }
    quoted_cells_.note_if(true, line);
    has_doubled_quote_ |= has_inner_quote;
    has_separator_in_cell_ |= cell.find_first_of("\t\n") != kNowhere;
    if (cells_.size() < 2 && cell.find('\t') != kNowhere) return rule_out_quotes(line);
  }
}

void TableScanner::rule_out_quotes(std::int64_t line) {
  if (options_.quotes) {
    throw InputError({name_, line},
                     "a cell's opening quote is not closed at the cell's end; if quotes are just "
                     "text here, set tsv_quotes: false");
  }
  unlike_export_ = line;
}

// Quotes around a cell prove nothing, since speech has them too.
bool TableScanner::shows_quoting() const {
  constexpr std::int64_t kCellsThatMakeARule = 8;
  return has_doubled_quote_ || (has_separator_in_cell_ && is_ragged_) ||
         (!has_bare_cell_ && quoted_cells_.count >= kCellsThatMakeARule);
}

void TableScanner::add_row(Reading& reading, std::int64_t line) const {
  Table& table = reading.table;
  const auto has_text = [&](std::string_view cell) {
    return !is_blank(table.quoted ? inside_quotes(cell) : cell);
  };
  ++table.rows;
  if (!reading.has_begun && std::ranges::count_if(cells_, has_text) >= 2) begin(reading, line);
  if (table.rows == table.first_row) return;

  const auto pair = pair_among(cells_, table);
  const bool is_empty = std::ranges::all_of(cells_, is_blank);
  table.misshapen.note_if(!pair && !is_empty, line);
  table.empty.note_if(pair ? !has_text(pair->src) || !has_text(pair->tgt) : is_empty, line);
}

// The first row that could be a pair may be a header instead, perhaps under a title.
void TableScanner::begin(Reading& reading, std::int64_t line) const {
  Table& table = reading.table;
  reading.has_begun = true;
  table.padded = options_.quotes != false && is_padded(cells_);
  bool is_header = !std::ranges::all_of(
      options_.columns, [](const std::string& name) { return column_number(name).has_value(); });
  if (is_header) {
    table.columns = {find_column(options_.columns[0], line),
                     find_column(options_.columns[1], line)};
  } else if (options_.header) {
    is_header = *options_.header;
  } else if (const auto pair = pair_among(cells_, table); pair && table.rows <= kMostTitleRows) {
    is_header = is_column_name(pair->src) && is_column_name(pair->tgt) &&
                column_key(pair->src) != column_key(pair->tgt);
  }
  if (!is_header) return;
  table.first_row = table.rows;
  table.misshapen = table.empty = {};
  reading.header_line = line;
  if (const auto pair = pair_among(cells_, table);
      pair && !table.columns && are_headings_reversed(*pair, languages_))
    table.columns = {1, 0};
  if (const auto pair = pair_among(cells_, table))
    reading.headings = {excerpt(pair->src), excerpt(pair->tgt)};
}

std::size_t TableScanner::find_column(const std::string& name, std::int64_t line) const {
  if (const auto number = column_number(name)) return *number - 1;
  const auto found = std::ranges::find(cells_, column_key(name), column_key);
  if (found != cells_.end()) return found - cells_.begin();
  throw InputError({name_, line},
                   fmt::format("tsv_columns names '{}', but the header is '{}'", excerpt(name),
                               excerpt(fmt::format("{}", fmt::join(cells_, ", ")))));
}

Table TableScanner::finish() {
  const Table& quoted = quoted_.table;
  if (rows_.open_lines() > 0 && unlike_export_ == 0) {
    rule_out_quotes(quoted.first_line(quoted.pairs()) + 1);
  }
  const bool is_export = options_.quotes.value_or(unlike_export_ == 0 && shows_quoting());
  const std::string at = Location{name_, quoted_cells_.first_line}.str();
  if (is_export && !options_.quotes) {
    log::info("{}: cells are quoted as spreadsheets do it, so their quotes are removed", at);
  } else if (has_doubled_quote_) {
    log::warning(
        "{}: cells are quoted as spreadsheets do it, but line {} is not, so quotes are read as "
        "text; set tsv_quotes",
        at, unlike_export_);
  } else if (quoted_cells_.count > 0 && unlike_export_ == 0) {
    log::info("{}: quotes are read as text; if a spreadsheet added them, set tsv_quotes: true", at);
  }

  Reading& reading = is_export ? quoted_ : plain_;
  if (reading.header_line > 0 && !options_.header) {
    log::info(
        "{}:{}: this line is taken for a header, with the source under '{}' and the target "
        "under '{}'; see tsv_header and tsv_columns",
        name_, reading.header_line, reading.headings.src, reading.headings.tgt);
  }
  return std::move(reading.table);
}

}  // namespace onmt
