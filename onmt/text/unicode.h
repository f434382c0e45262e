#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "onmt/base/text_range.h"

// What we need of ICU for text. All text is valid UTF-8.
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
std::string lower_cased(std::string_view text);

// With each accent and its letter as one character, where Unicode has one.
std::string composed(std::string_view text);

// Whether it has only spaces of any width, controls, marks of formatting such as U+200B, Hangul's
// fillers, and accents or variation selectors with no letter to sit on.
bool is_invisible(std::string_view text);

}  // namespace onmt
