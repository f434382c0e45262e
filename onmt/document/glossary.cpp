#include "onmt/document/glossary.h"

#include <fmt/format.h>
#include <unicode/normalizer2.h>
#include <unicode/uchar.h>

#include "onmt/base/line_reader.h"
#include "onmt/base/log.h"
#include "onmt/base/utf8.h"
#include "onmt/data/cells.h"
#include "onmt/data/column_names.h"
#include "onmt/document/unicode.h"
#include "onmt/options/yaml.h"
#include "onmt/text/regex.h"

namespace onmt {
namespace {

// The words of a text, without its spaces. An apostrophe ends one, as in "l'eau" and "dog's".
std::vector<TextRange> term_words(std::string_view text) {
  static const Regex kPart(R"([^'’\s]+|['’])");
  std::vector<TextRange> words;
  for (const TextRange& word : unicode_segments(text, BreakKind::word)) {
    for (const TextRange& part : kPart.find_all(word.of(text)))
      words.push_back(part.shifted(word.begin));
  }
  return words;
}

// Spellings that differ only in their apostrophes, or in how accents are encoded, become one.
std::string canonical(std::string_view word) {
  if (word == "’") return "'";
  UErrorCode status = U_ZERO_ERROR;
  std::string composed;
  icu::StringByteSink sink(&composed);
  icu::Normalizer2::getNFCInstance(status)->normalizeUTF8(0, word, sink, nullptr, status);
  return composed;
}

bool is_in_capitals(const std::string& text) {
  static const Regex kCapitals(R"(^\P{Ll}*\p{Lu}\P{Ll}*\p{Lu}\P{Ll}*$)");
  return kCapitals.occurs_in(text);
}

bool is_hyphenated(std::string_view text, TextRange word) {
  const std::string_view before = text.substr(0, word.begin);
  const std::string_view after = text.substr(word.end);
  return (before.ends_with('-') && u_isalnum(last_character(before.substr(0, word.begin - 1)))) ||
         (after.starts_with('-') && u_isalnum(first_character(after.substr(1))));
}

// A tab if the row has one, and otherwise whatever ends its first cell.
char separator_of(std::string_view row) {
  static const Regex kFirstCell(R"re(^(?:"[^"]*"|[^,;])*+(?=[,;]))re");
  const std::vector<TextRange> cell = kFirstCell.find(row);
  return cell.empty() || row.find('\t') != std::string_view::npos ? '\t' : row[cell[0].end];
}

// The cells of the row that starts with `row`, which takes more lines if a cell has line breaks.
Tokens read_cells(std::string row, char separator, LineReader& reader) {
  const Location start = reader.location();
  std::vector<std::string_view> cells;
  RowEnd end = split_cells(row, true, cells, separator);
  while (end == RowEnd::inside_quotes) {
    const std::optional<Line> more = reader.next();
    if (!more || row.size() > kMaxLineBytes)
      throw InputError(start, "a cell's opening quote is never closed");
    end = split_cells(row.append(" ").append(more->text), true, cells, separator);
  }
  if (!is_valid_utf8(row)) throw InputError(start, "invalid UTF-8; save the file as UTF-8 text");
  if (end == RowEnd::malformed) split_cells(row, false, cells, separator);
  Tokens texts;
  for (const std::string_view cell : cells)
    texts.emplace_back(trimmed(end == RowEnd::complete ? unquoted(cell) : std::string(cell)));
  return texts;
}

}  // namespace

bool TermUse::is_met_in(std::string_view translation) const {
  const bool needs_word_start = !is_written_without_spaces(first_character(target));
  for (const std::string& spelling : {target, capitalized(target)}) {
    for (auto at = translation.find(spelling); at != std::string_view::npos;
         at = translation.find(spelling, at + 1)) {
      const char32_t before = last_character(translation.substr(0, at));
      if (!needs_word_start || !u_isalpha(before) || is_written_without_spaces(before)) return true;
    }
  }
  return false;
}

Glossary Glossary::read(const std::string& path) {
  constexpr int kConflictsNamed = 20;
  Glossary glossary;
  LineReader reader(path);
  char separator = 0;
  bool has_ids = false;  // In a column before the terms.
  int conflicts = 0;
  while (const std::optional<Line> line = reader.next()) {
    if (is_blank(line->text)) continue;
    const Location at = reader.location();
    if (line->cut) throw InputError(at, "this line is too long for a glossary");
    const bool is_first = separator == 0;
    if (is_first && line->text.starts_with("sep=")) continue;  // A hint for Excel.
    if (is_first) separator = separator_of(line->text);
    Tokens cells = read_cells(std::string(line->text), separator, reader);
    if (std::ranges::all_of(cells, &std::string::empty)) continue;
    if (is_first && cells.size() > 2 && is_column_name(cells[1]) && is_column_name(cells[2]))
      has_ids = case_folded(cells[0]) == "id" || !is_column_name(cells[0]);
    if (has_ids) cells.erase(cells.begin());
    if (cells.size() < 2 || cells[0].empty() || cells[1].empty()) {
      throw InputError(at,
                       fmt::format("expected a source term, {} and a target term",
                                   separator == '\t' ? "a tab" : fmt::format("'{}'", separator)));
    }
    if (is_first && is_column_name(cells[0]) && is_column_name(cells[1])) {
      log::info("{}: this line is taken for a header", at.str());
      continue;
    }
    const std::string conflict = glossary.add(cells[0], cells[1], at.line);
    if (!conflict.empty() && ++conflicts <= kConflictsNamed)
      log::warning("{}: {}", at.str(), conflict);
  }
  if (conflicts > kConflictsNamed)
    log::warning("{}: {} entries conflict with earlier ones", reader.name(), conflicts);
  if (glossary.entries_.empty()) log::warning("{}: the glossary has no entries", reader.name());
  return glossary;
}

std::string Glossary::add(std::string_view source, std::string_view target, std::int64_t line) {
  constexpr std::size_t kMostBytes = 1000;
  if (source.size() > kMostBytes || target.size() > kMostBytes)
    return fmt::format("'{}' is over {} bytes, and is left out", excerpt(source), kMostBytes);
  Entry entry{.target = join(split_words(target)), .line = line};
  std::string key;
  for (const TextRange& word : term_words(source)) {
    const std::string spelling = canonical(word.of(source)) + ' ';
    entry.source += spelling;
    entries_.try_emplace(key += case_folded(spelling));
  }
  std::vector<Entry>& alike = entries_[key];
  const auto earlier = std::ranges::find(alike, entry.source, &Entry::source);
  if (earlier == alike.end()) {
    alike.push_back(std::move(entry));
  } else if (earlier->target != entry.target) {
    return fmt::format("'{}' is '{}' here, but '{}' on line {}, which counts", excerpt(source),
                       excerpt(target), excerpt(earlier->target), earlier->line);
  }
  return {};
}

std::vector<TermUse> Glossary::find(std::string_view sentence) const {
  static const Regex kCapital(R"(\p{Lu})");
  const std::vector<TextRange> words = term_words(sentence);
  std::vector<TermUse> matches;
  for (auto first = words.begin(); first != words.end(); ++first) {
    std::string written;
    for (auto last = first; last != words.end(); ++last) {
      written += canonical(last->of(sentence)) + ' ';
      const auto alike = entries_.find(case_folded(written));
      if (alike == entries_.end()) break;
      auto entry = std::ranges::find(alike->second, written, &Entry::source);
      const bool is_exact = entry != alike->second.end();
      if (!is_exact) {
        entry = std::ranges::find_if(alike->second, [&](const Entry& each) {
          return !kCapital.occurs_in(each.source) || capitalized(each.source) == written ||
                 is_in_capitals(written);
        });
      }
      if (entry == alike->second.end()) continue;
      // The "old" of "60-year-old" is no whole word, but the name in "Linux-based" is.
      if (!kCapital.occurs_in(entry->source) && is_hyphenated(sentence, {first->begin, last->end}))
        continue;
      const bool shouts = !is_exact && is_in_capitals(std::string(sentence));
      matches.push_back(
          {{first->begin, last->end}, shouts ? upper_cased(entry->target) : entry->target});
    }
  }
  std::ranges::stable_sort(matches, std::greater(),
                           [](const TermUse& use) { return use.source.size(); });
  std::vector<TermUse> uses;
  for (TermUse& match : matches) {
    const auto overlaps = [&](const TermUse& use) { return use.source.overlap(match.source) > 0; };
    if (std::ranges::none_of(uses, overlaps)) uses.push_back(std::move(match));
  }
  std::ranges::sort(uses, {}, &TermUse::source);
  return uses;
}

}  // namespace onmt
