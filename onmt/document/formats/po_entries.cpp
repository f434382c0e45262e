#include "onmt/document/formats/po_entries.h"

#include <fmt/format.h>

#include <utility>

#include "onmt/base/utf8.h"
#include "onmt/text/unicode.h"

namespace onmt {
namespace {

constexpr std::string_view kEscapeLetters = "ntrabfv\\\"";
constexpr std::string_view kEscapedCharacters = "\n\t\r\a\b\f\v\\\"";

// The text of the C strings that make up the rest of a line.
std::string decode_po_strings(std::string_view rest, const Location& at) {
  static const Regex kStrings(R"(^(?:\s*+"(?:[^"\\]++|\\.)*+")*+\s*$)");
  static const Regex kPart(R"(\\(?:[0-7]{1,3}|x[0-9A-Fa-f]{1,2}|.)|"\s*"?|[^"\\]+)");
  if (!kStrings.occurs_in(rest)) throw InputError(at, "expected text in double quotes");
  std::string text;
  rest = trimmed(rest);
  for (const TextRange& range : kPart.find_all(rest.substr(rest.empty() ? 0 : 1))) {
    const std::string part(range.shifted(1).of(rest));
    if (part[0] == '"') continue;
    if (part[0] != '\\') {
      text += part;
    } else if (const auto letter = kEscapeLetters.find(part[1]); letter != std::string::npos) {
      text += kEscapedCharacters[letter];
    } else if (part[1] == 'x' && part.size() > 2) {
      text += static_cast<char>(std::stoi(part.substr(2), nullptr, 16));
    } else if (part[1] >= '0' && part[1] <= '7') {
      text += static_cast<char>(std::stoi(part.substr(1), nullptr, 8));
    } else {
      throw InputError(at, fmt::format("'{}' is no escape that gettext knows", part));
    }
  }
  return text;
}

void check_po_entry(const PoEntry& entry, const Document& document) {
  static const Regex kOrder(R"(^(?:msgctxt )?msgid (?:msgstr |msgid_plural (?:msgstr\[\d+\] )+)$)");
  std::string keywords;
  for (const PoEntry::Field& field : entry.fields) {
    keywords += field.keyword + ' ';
    if (!is_valid_utf8(field.text))
      throw InputError(document.location(field.range.begin), "its escapes are not valid UTF-8");
  }
  if (kOrder.occurs_in(keywords)) return;
  throw InputError(document.location(entry.fields.front().range.begin),
                   "expected msgid and msgstr, or msgid, msgid_plural and msgstr[0]");
}

}  // namespace

const PoEntry::Field* PoEntry::find(std::string_view keyword) const {
  const auto found = std::ranges::find(fields, keyword, &Field::keyword);
  return found == fields.end() ? nullptr : &*found;
}

std::span<const PoEntry::Field> PoEntry::translations() const {
  return {std::ranges::find_if(
              fields, [](const Field& each) { return each.keyword.starts_with("msgstr"); }),
          fields.end()};
}

std::vector<PoEntry> parse_po(const Document& document) {
  static const Regex kKeyword(R"(^msg(?:ctxt|id_plural|id|str\[\d+\]|str)(?=[\s"]|$))");
  std::vector<PoEntry> entries(1);
  bool has_place_for_flags = false;
  bool is_in_previous_msgid = false;
  for (const TextRange& whole : document.lines()) {
    const TextRange line = trimmed(document.text(), whole);
    const std::string_view text = line.of(document.text());
    if (text.empty()) continue;
    if (!entries.back().translations().empty() && text[0] != '"' && !text.starts_with("msgstr")) {
      entries.push_back({.begin = whole.begin});
      has_place_for_flags = false;
    }
    PoEntry& entry = entries.back();
    if (text.starts_with("#~")) {  // The comments so far were an obsolete entry's.
      entry = {.begin = whole.end + document.line_end().size()};
      has_place_for_flags = false;
    }
    if (text.starts_with("#,") || text.starts_with("#=")) entry.flag_lines.push_back(line);
    if (text.starts_with("#|")) {
      if (entry.previous_lines.empty()) entry.previous_lines = whole;
      entry.previous_lines.end = whole.end + document.line_end().size();
      std::string_view rest = trimmed(text.substr(2));
      if (const auto keyword = kKeyword.find(rest); !keyword.empty()) {
        is_in_previous_msgid = keyword[0].of(rest) == "msgid";
        rest.remove_prefix(keyword[0].end);
      }
      if (is_in_previous_msgid)
        entry.previous_msgid = entry.previous_msgid.value_or("") +
                               decode_po_strings(rest, document.location(line.begin));
    }
    if ((text[0] != '#' || text.starts_with("#|")) && !std::exchange(has_place_for_flags, true))
      entry.flags_offset = whole.begin;
    if (text[0] == '#') continue;

    const Location at = document.location(line.begin);
    const std::vector<TextRange> keyword = kKeyword.find(text);
    if (!keyword.empty()) entry.fields.push_back({std::string(keyword[0].of(text)), {}, line});
    if (entry.fields.empty() || (keyword.empty() && text[0] != '"'))
      throw InputError(at, "expected a comment, msgid or msgstr");
    entry.fields.back().text +=
        decode_po_strings(text.substr(keyword.empty() ? 0 : keyword[0].end), at);
    entry.fields.back().range.end = line.end;
  }
  if (entries.back().fields.empty()) entries.pop_back();
  for (const PoEntry& entry : entries) check_po_entry(entry, document);
  return entries;
}

std::string write_po_field(std::string_view keyword, std::string_view text,
                           std::string_view line_end) {
  const std::string next_line = fmt::format("\"{}\"", line_end);
  std::string field = fmt::format("{} \"", keyword);
  if (!text.empty() && text.find('\n') < text.size() - 1) field += next_line;
  for (const char& c : text) {
    const std::size_t escape = kEscapedCharacters.find(c);
    field +=
        escape == std::string::npos ? std::string{c} : std::string{'\\', kEscapeLetters[escape]};
    if (c == '\n' && &c != &text.back()) field += next_line;
  }
  return field + '"';
}

}  // namespace onmt
