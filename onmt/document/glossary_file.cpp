#include "onmt/document/glossary_file.h"

#include <fmt/format.h>

#include "onmt/base/line_reader.h"
#include "onmt/base/log.h"
#include "onmt/base/utf8.h"
#include "onmt/data/cells.h"
#include "onmt/options/yaml.h"
#include "onmt/text/languages.h"
#include "onmt/text/regex.h"
#include "onmt/text/unicode.h"

namespace onmt {
namespace {

// The cells of the row that starts with `line`. Quotes that no spreadsheet wrote are text.
Tokens read_cells(std::optional<Line> line, char separator, LineReader& reader) {
  const Location start = reader.location();
  RowReader rows;
  std::vector<std::string_view> cells;
  RowEnd end = rows.add(line.value().text, separator, cells);
  while (rows.open_lines() > 0 && (line = reader.next()))
    end = rows.add(line->text, separator, cells);
  if (end == RowEnd::inside_quotes)
    throw InputError(start, "a cell's opening quote is never closed");
  if (!is_valid_utf8(rows.row()))
    throw InputError(start, "invalid UTF-8; save the file as UTF-8 text");
  if (end == RowEnd::malformed) split_cells(rows.row(), false, cells, separator);
  Tokens texts;
  for (const std::string_view cell : cells)
    replace_all(
        texts.emplace_back(trimmed(end == RowEnd::complete ? unquoted(cell) : std::string(cell))),
        "\n", " ");
  return texts;
}

bool is_one_of(const Sided<std::string>& pair, const std::string& tag) {
  return is_same_language(tag, pair.src) || is_same_language(tag, pair.tgt);
}

// As in "German", "de-AT" or "Term (English)". Empty if it names none. Many words are some
// language's code of three letters, as "cat" is, so those count only for our own pair.
std::string language_in(const std::string& heading, const Sided<std::string>& pair) {
  static const Regex kParts(R"(^(.*?)\s*(?:\((.*)\))?$)");
  constexpr std::size_t kLongestHeading = 60;
  const std::vector<TextRange> parts = kParts.find(heading);
  if (parts.empty() || heading.size() > kLongestHeading) return {};
  for (const TextRange& part : {parts[1], parts[2]}) {
    if (part.empty()) continue;
    const auto tag = language_called(part.of(heading), std::array{pair.src, pair.tgt});
    if (tag && (part.size() != 3 || is_one_of(pair, *tag))) return *tag;
  }
  return {};
}

// The columns that say "source" and "target", if they do so in that order.
std::optional<Sided<std::size_t>> source_and_target(const Tokens& cells) {
  static const Regex kSource(
      R"((?i)^(?:source|src)(?:[ _]?(?:term|text|language))?\s*(?:\(.*\))?$)");
  static const Regex kTarget(
      R"((?i)^(?:target|tgt)(?:[ _]?(?:term|text|language))?\s*(?:\(.*\))?$)");
  const auto place_of = [&](const Regex& heading) -> std::size_t {
    return std::ranges::find_if(cells,
                                [&](const std::string& cell) { return heading.occurs_in(cell); }) -
           cells.begin();
  };
  const Sided<std::size_t> columns{place_of(kSource), place_of(kTarget)};
  return columns.src < columns.tgt && columns.tgt < cells.size() ? std::optional(columns)
                                                                 : std::nullopt;
}

std::int64_t count_filled(const Tokens& cells) {
  return std::ssize(cells) - std::ranges::count(cells, "");
}

}  // namespace

// A title above the table has no separator, so each row may tell until one has two cells.
GlossaryFile::GlossaryFile(const std::string& path) : name_(input_name(path)) {
  if (Regex(R"((?i)\.(?:tbx|xml)(?:\.\w{2,3})?$)").occurs_in(path)) {
    termbase_.emplace(TextSource(path));
    return;
  }
  LineReader reader(path);
  char separator = '\t';
  bool knows_separator = false;
  while (const std::optional<Line> line = reader.next()) {
    const Location at = reader.location();
    if (line->cut) throw InputError(at, "this line is too long for a glossary");
    if (rows_.empty() && line->text.starts_with("sep=")) continue;  // A hint for Excel.
    if (!knows_separator) separator = separator_of(line->text);
    Tokens cells = read_cells(line, separator, reader);
    knows_separator |= count_filled(cells) > 1;
    if (count_filled(cells) > 0) rows_.push_back({at.line, std::move(cells)});
  }
  if (!rows_.empty() && !knows_separator)
    throw InputError({name_, rows_.front().line},
                     "expected a source term, a tab and a target term");
}

// Nothing if the row is no header. An entry such as "German, Deutsch" names only one language.
std::optional<Sided<std::size_t>> GlossaryFile::columns_headed_by(
    const Row& row, const Sided<std::string>& languages) const {
  Tokens named;
  std::vector<std::size_t> places;
  for (std::size_t column = 0; column < row.cells.size(); ++column) {
    if (const std::string tag = language_in(row.cells[column], languages); !tag.empty()) {
      named.push_back(tag);
      places.push_back(column);
    }
  }
  const bool is_header =
      named.size() > 1
          ? std::ranges::count(named, named.front()) < std::ssize(named)
          : named.size() == 1 && row.cells.size() > 2 && is_one_of(languages, named.front());
  const std::optional<Sided<std::size_t>> by_role = source_and_target(row.cells);
  if (!is_header || (by_role && named.size() < 2)) return by_role;

  const Location at{name_, row.line};
  Sided<std::optional<std::size_t>> found;
  for (const Side side : kSides) {
    if (languages[side].empty()) continue;
    const std::optional<std::string> nearest = nearest_language(languages[side], named);
    if (nearest) {
      found[side] = places[std::ranges::find(named, *nearest) - named.begin()];
      continue;
    }
    throw InputError(
        at,
        fmt::format("this header names {}, but not {}; head each column of terms with its language",
                    join(named, " and "), languages[side]));
  }
  if (found.src && found.tgt) return Sided<std::size_t>{*found.src, *found.tgt};
  if (places.size() != 2)
    throw InputError(at, fmt::format("this header names {}; give -src_lang and -tgt_lang to choose",
                                     join(named, ", ")));
  const bool is_reversed = found.src == places[1] || found.tgt == places[0];
  return Sided<std::size_t>{places[is_reversed ? 1 : 0], places[is_reversed ? 0 : 1]};
}

GlossaryFile::Terms GlossaryFile::read_terms(const Sided<std::string>& languages) const {
  Terms terms;
  std::optional<Sided<std::size_t>> columns;
  if (termbase_) columns = {0, 1};
  for (const Row& row : termbase_ ? termbase_->entries(languages) : rows_) {
    if (!columns && count_filled(row.cells) > 1) {
      columns = columns_headed_by(row, languages);
      if (columns) continue;
      columns = {0, 1};
    }
    const auto cell = [&](Side side) {
      return columns && (*columns)[side] < row.cells.size() ? row.cells[(*columns)[side]] : "";
    };
    const std::string problem =
        cell(Side::src).empty() || cell(Side::tgt).empty()
            ? "this row lacks a source or a target term, and is left out"
            : terms.glossary.add(cell(Side::src), cell(Side::tgt), row.line);
    if (!problem.empty()) terms.notices.push_back({Notice::Kind::bad_input, problem, row.line});
  }
  return terms;
}

std::shared_ptr<const GlossaryFile::Terms> GlossaryFile::terms(
    const Sided<std::string>& languages) const {
  constexpr std::size_t kRowsNamed = 20;
  const std::scoped_lock lock(mutex_);
  std::shared_ptr<const Terms>& terms = by_languages_[{languages.src, languages.tgt}];
  if (terms) return terms;
  terms = std::make_shared<const Terms>(read_terms(languages));
  const Notices& notices = terms->notices;
  for (const Notice& notice : std::span(notices).first(std::min(notices.size(), kRowsNamed)))
    log::warning("{}:{}: {}", name_, notice.line, notice.message);
  if (notices.size() > kRowsNamed) log::warning("{}: {} rows are left out", name_, notices.size());
  if (terms->glossary.empty()) log::warning("{}: the glossary has no entries", name_);
  return terms;
}

}  // namespace onmt
