#pragma once

#include <optional>
#include <span>
#include <string>

#include "onmt/text/sides.h"
#include "onmt/text/words.h"

// The one table between models' codes for languages and BCP 47, for flags, files and routes alike.
// It is ICU's, with a few codes that ICU does not know.
namespace onmt {

// As BCP 47 has it, such as "de" for "deu_Latn". What is no language stays as it is.
std::string language_tag(const std::string& code);

// Its language and its own or its likeliest region, such as "de-DE" for "de".
std::string with_region(const std::string& code);

// Unlike a model's tag for a task, such as MADLAD's "translate", or for a family, such as "gem".
bool is_language(const std::string& code);

// In one script, whatever their regions: "de-AT" is "deu_Latn", but "zh-TW" is not "zho_Hans".
bool is_same_language(const std::string& one, const std::string& other);

// Whether a file has these two the other way round than is wanted. Any of the four may be unknown.
bool is_reversed(const Sided<std::string>& found, const Sided<std::string>& wanted);

// Of the codes for the same language as `wanted`, the one for the nearest region.
std::optional<std::string> nearest_language(const std::string& wanted,
                                            std::span<const std::string> codes);

// In the language of `reader`.
std::string language_name(const std::string& code, const char* reader = "en");

// The tag for a code, or for a language's name in English, in itself or in one of `readers`.
std::optional<std::string> language_called(std::string_view name,
                                           std::span<const std::string> readers = {});

// Whether most of the letters are in a script of this language. True if there are none, or
// if the language is not known.
bool may_be_written_in(std::string_view text, const std::string& code);

// The small letters that the language is written with. None if ICU does not know it.
Tokens alphabet_of(const std::string& code);

// A language's plural categories, such as "few", in CLDR's order. Some are only for fractions.
struct PluralCategories {
  Tokens all;        // None if ICU does not know the language.
  Tokens of_number;  // For each whole number from 0 to 1,000.
};
PluralCategories plural_categories(const std::string& code, bool are_ordinal = false);

// A whole number in words, as in "zwölf". Empty if ICU cannot spell in this language.
std::string spelt_out(int number, const std::string& code);

}  // namespace onmt
