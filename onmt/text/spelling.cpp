#include "onmt/text/spelling.h"

#include <unicode/translit.h>
#include <unicode/uchar.h>

#include <algorithm>
#include <mutex>

#include "onmt/base/utf8.h"
#include "onmt/text/regex.h"
#include "onmt/text/unicode.h"
#include "onmt/text/words.h"

namespace onmt {
namespace {

// As "L" for "Ł", "oe" for "œ", and a straight quote for a curly one.
std::string without_frills(const std::string& character) {
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  UErrorCode status = U_ZERO_ERROR;
  static const std::unique_ptr<icu::Transliterator> plain(icu::Transliterator::createInstance(
      "NFD; [:Nonspacing_Mark:] Remove; NFC; Latin-ASCII", UTRANS_FORWARD, status));
  icu::UnicodeString text = icu::UnicodeString::fromUTF8(character);
  plain->transliterate(text);
  std::string bytes;
  return text.toUTF8String(bytes);
}

// NFKC would make "103" of "10³", and "11⁄2" of "1½".
bool loses_meaning_in_normalisation(char32_t character) {
  const int type = u_getIntPropertyValue(character, UCHAR_DECOMPOSITION_TYPE);
  return type == U_DT_FRACTION || type == U_DT_SUPER || type == U_DT_SUB || type == U_DT_CIRCLE;
}

std::vector<TextRange> words_and_the_rest(std::string_view text) {
  static const Regex kPart(R"([\p{L}\p{M}]+|\d+|[^\p{L}\p{M}\d]+)");
  return kPart.find_all(text);
}

}  // namespace

Spelling::Character Spelling::try_out(char32_t character) const {
  using enum Character::Fate;
  std::string text;
  append_utf8(text, character);
  const std::optional<std::string> read = round_trip_(text);
  if (loses_meaning_in_normalisation(character))
    return {read && read->find(text) != std::string::npos ? kept : lost};
  if (read) return {kept};
  if (u_isUWhiteSpace(character)) return {replaced, " "};
  if (is_invisible(text)) return {replaced, ""};

  // A sign such as © or × has no plain form that would come back as itself.
  const bool is_quote = u_hasBinaryProperty(character, UCHAR_QUOTATION_MARK);
  if (!u_isalpha(character) && !is_quote && !u_hasBinaryProperty(character, UCHAR_DASH) &&
      !u_hasBinaryProperty(character, UCHAR_TERMINAL_PUNCTUATION) && character != U'…')
    return {lost};
  std::string ascii = without_frills(text);
  if (is_quote && ascii != "'") ascii = "\"";
  for (const std::string& plain : {ascii, lower_cased(text), lower_cased(ascii)}) {
    if (plain != text && !plain.empty() && round_trip_(plain)) return {replaced, plain};
  }
  return {lost};
}

const Spelling::Character& Spelling::of(char32_t character) const {
  {
    const std::shared_lock lock(mutex_);
    if (const auto found = known_.find(character); found != known_.end()) return found->second;
  }
  Character tried = try_out(character);
  const std::scoped_lock lock(mutex_);
  return known_.emplace(character, std::move(tried)).first->second;
}

bool Spelling::keeps_each_character(std::string_view text) const {
  return std::ranges::all_of(split_characters(text), [&](std::string_view character) {
    return of(first_character(character)).fate == Character::Fate::kept;
  });
}

// A small vocabulary may have "Does" and no "D".
bool Spelling::keeps_part(std::string_view part) const {
  return keeps_each_character(part) ||
         (has_letter_or_digit(part) && round_trip_(std::string(part)) == part);
}

bool Spelling::keeps_all_of(std::string_view text) const {
  return keeps_each_character(text) ||
         std::ranges::all_of(words_and_the_rest(text),
                             [&](const TextRange& part) { return keeps_part(part.of(text)); });
}

std::string Spelling::readable(std::string_view text) const {
  if (keeps_each_character(text)) return std::string(text);
  const std::string whole = composed(text);
  std::string result;
  for (const TextRange& part : words_and_the_rest(whole)) {
    const bool is_kept = keeps_part(part.of(whole));
    for (const std::string_view each : split_characters(part.of(whole))) {
      const Character& character = of(first_character(each));
      result += !is_kept && character.fate == Character::Fate::replaced ? character.plain : each;
    }
  }
  return result;
}

}  // namespace onmt
