#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "onmt/base/text_range.h"

// What documents need of ICU. All text is valid UTF-8.
namespace onmt {

enum class BreakKind { word, sentence };

// The stretches between Unicode's boundaries, which together are the text. Spaces and punctuation
// are "words" too.
std::vector<TextRange> unicode_segments(std::string_view text, BreakKind kind);

// Without the white space of any kind at its ends.
TextRange trimmed(std::string_view text, TextRange range);
std::string_view trimmed(std::string_view text);

// 0 for an empty text.
char32_t last_character(std::string_view text);

bool has_letter(std::string_view text);
bool has_letter_or_digit(std::string_view text);

// Chinese and Japanese, with their punctuation, have no spaces between sentences or words.
bool is_written_without_spaces(char32_t character);

std::string case_folded(std::string_view text);
std::string upper_cased(std::string_view text);
std::string capitalized(std::string_view text);

// A model's name for a language as BCP 47 has it, such as "de" for "deu_Latn".
std::string language_tag(const std::string& language);

// In English.
std::string language_name(const std::string& language);

}  // namespace onmt
