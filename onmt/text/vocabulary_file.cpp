#include "onmt/text/vocabulary_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <optional>

#include "onmt/base/atomic_file.h"
#include "onmt/base/line_reader.h"
#include "onmt/base/log.h"
#include "onmt/base/utf8.h"

namespace onmt {
namespace {

constexpr std::size_t kMaxFileBytes = 1 << 30;
constexpr std::string_view kEscapedColumn = "\tescaped";
constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";

bool is_space_or_control(char byte) { return static_cast<unsigned char>(byte) <= ' '; }

bool is_plain(std::string_view token) {
  return !token.empty() && std::ranges::none_of(token, is_space_or_control) &&
         !token.starts_with(kByteOrderMark) && is_valid_utf8(token);
}

std::string escape(std::string_view token) {
  const bool plain = is_plain(token);
  std::string text;
  for (const char byte : token) {
    const auto code = static_cast<unsigned char>(byte);
    if (byte == '%' || (!plain && (code <= ' ' || code > '~'))) {
      text += fmt::format("%{:02X}", code);
    } else {
      text += byte;
    }
  }
  return text;
}

template <class Number, class... Base>
std::optional<Number> parse_number(std::string_view text, Base... base) {
  Number number{};
  const char* end = std::to_address(text.end());
  const auto result = std::from_chars(std::to_address(text.begin()), end, number, base...);
  if (result.ec != std::errc() || result.ptr != end) return std::nullopt;
  return number;
}

std::string unescape(std::string_view text, const Location& at) {
  std::string token;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '%') {
      token += text[i];
      continue;
    }
    const auto code = parse_number<unsigned char>(text.substr(i + 1, 2), 16);
    if (!code || i + 2 >= text.size()) {
      throw InputError(at, "in an escaped token, % must be followed by two hexadecimal digits");
    }
    token += static_cast<char>(*code);
    i += 2;
  }
  return token;
}

struct Row {
  std::string token;
  double value = 0;
  bool is_count = true;  // Rather than a score.
};

// Nothing unless the line ends in a number.
std::optional<Row> parse_row(std::string_view line, const Location& at) {
  const bool escaped = line.ends_with(kEscapedColumn);
  if (escaped) line.remove_suffix(kEscapedColumn.size());
  line = line.substr(0, line.find_last_not_of(" \t") + 1);
  const std::size_t separator = line.find_last_of(" \t");
  if (separator == std::string_view::npos) return std::nullopt;

  const std::string_view number = line.substr(separator + 1);
  const std::optional<double> value = parse_number<double>(number);
  if (!value) return std::nullopt;
  std::string_view token = line.substr(0, separator);
  if (const std::size_t last = token.find_last_not_of(" \t"); last != std::string_view::npos) {
    token = token.substr(0, last + 1);  // Columns may be lined up with spaces.
    token.remove_prefix(token.find_first_not_of(" \t"));
  }
  return Row{escaped ? unescape(token, at) : std::string(token), *value,
             parse_number<std::uint64_t>(number).has_value()};
}

}  // namespace

void write_vocabulary_file(const std::string& path, const std::vector<CountedToken>& entries) {
  AtomicFile file(path);
  for (const auto& [token, count] : entries) {
    file.write(is_plain(token) ? fmt::format("{}\t{}\n", token, count)
                               : fmt::format("{}\t{}{}\n", escape(token), count, kEscapedColumn));
  }
  file.commit();
}

Tokens read_vocabulary_file(const std::string& path, std::int64_t min_count) {
  Tokens lines = split_fields(read_text_file(path, kMaxFileBytes), '\n');
  lines.pop_back();
  if (std::ranges::all_of(lines, is_blank)) throw InputError({path}, "the vocabulary is empty");

  const auto warn_of_no_counts = [&] {
    if (min_count > 0) log::warning("{} has no counts, so no minimum frequency applies", path);
  };
  Location at{path, 1};
  if (!parse_row(lines.front(), at)) {
    const auto is_row = [&](const std::string& line) {
      return parse_row(line, {path}).has_value();
    };
    if (2 * std::ranges::count_if(lines, is_row) > std::ssize(lines)) {
      throw InputError(at, "expected a token and its count, as on most other lines");
    }
    warn_of_no_counts();
    return lines;
  }

  while (is_blank(lines.back())) lines.pop_back();
  std::vector<Row> rows;
  for (const std::string& line : lines) {
    std::optional<Row> row = parse_row(line, at);
    if (is_blank(line))
      throw InputError(at, "this line is blank; remove it, or give it a token and its count");
    if (!row) throw InputError(at, "expected a token and its count, as on the first line");
    rows.push_back(*std::move(row));
    ++at.line;
  }
  const bool has_counts = std::ranges::all_of(rows, &Row::is_count);
  if (!has_counts) warn_of_no_counts();
  Tokens tokens;
  for (Row& row : rows) {
    if (!has_counts || row.value >= min_count) tokens.push_back(std::move(row.token));
  }
  return tokens;
}

std::string pack_tokens(const Tokens& tokens) {
  std::string packed;
  for (const std::string& token : tokens) packed.append(escape(token)).push_back('\n');
  return packed;
}

Tokens unpack_tokens(std::string_view packed) {
  const Location at{"the stored vocabulary"};
  Tokens tokens = split_fields(packed, '\n');
  tokens.pop_back();
  for (std::string& token : tokens) token = unescape(token, at);
  return tokens;
}

}  // namespace onmt
