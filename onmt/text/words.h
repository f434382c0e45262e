#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

namespace onmt {

using Tokens = std::vector<std::string>;

// No locale and no Unicode classes: a no-break space is part of a word.
constexpr bool is_ascii_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

bool is_blank(std::string_view text);

// Splits at runs of ASCII whitespace.
Tokens split_words(std::string_view text);

// Splits at every separator and keeps empty fields, so that join() restores the text.
Tokens split_fields(std::string_view text, char separator);

std::string join(const Tokens& tokens, std::string_view separator = " ");

// One view per UTF-8 character. Together they cover the text even if it is malformed.
std::vector<std::string_view> split_characters(std::string_view text);

// Parts of at most `max_bytes` that together are the text. Each ends before a space if it can, and
// otherwise between two characters.
std::vector<std::string_view> split_into_parts(std::string_view text, std::size_t max_bytes);

void replace_all(std::string& text, std::string_view from, std::string_view to);

// With a space for everything at which some reader or other would start a new line.
void replace_line_breaks(std::string& text);

struct StringHash {
  using is_transparent = void;
  std::size_t operator()(std::string_view text) const {
    return std::hash<std::string_view>()(text);
  }
};

// These can be searched with a string_view.
template <class Value>
using StringMap = std::unordered_map<std::string, Value, StringHash, std::equal_to<>>;
using StringSet = std::unordered_set<std::string, StringHash, std::equal_to<>>;

}  // namespace onmt
