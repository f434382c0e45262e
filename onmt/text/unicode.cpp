#include "onmt/text/unicode.h"

#include <unicode/brkiter.h>
#include <unicode/locid.h>
#include <unicode/normalizer2.h>
#include <unicode/uchar.h>
#include <unicode/uscript.h>

#include <memory>
#include <stdexcept>

#include "onmt/base/utf8.h"
#include "onmt/text/regex.h"

namespace onmt {
namespace {

void require_success(UErrorCode status) {
  if (U_FAILURE(status)) throw std::runtime_error(std::string("ICU: ") + u_errorName(status));
}

// An iterator is slow to make and has state, so each thread keeps its own.
template <auto kCreate>
icu::BreakIterator& break_iterator() {
  UErrorCode status = U_ZERO_ERROR;
  thread_local const std::unique_ptr<icu::BreakIterator> iterator(
      kCreate(icu::Locale::getRoot(), status));
  require_success(status);
  return *iterator;
}

std::size_t last_character_size(std::string_view text) {
  std::size_t size = 1;
  while (size < text.size() && U8_IS_TRAIL(text[text.size() - size])) ++size;
  return size;
}

std::string to_utf8(const icu::UnicodeString& text) {
  std::string bytes;
  return text.toUTF8String(bytes);
}

}  // namespace

std::vector<TextRange> unicode_segments(std::string_view text, BreakKind kind) {
  icu::BreakIterator& breaks = kind == BreakKind::word
                                   ? break_iterator<icu::BreakIterator::createWordInstance>()
                                   : break_iterator<icu::BreakIterator::createSentenceInstance>();
  UErrorCode status = U_ZERO_ERROR;
  const icu::LocalUTextPointer view(
      utext_openUTF8(nullptr, text.data(), static_cast<std::int64_t>(text.size()), &status));
  breaks.setText(view.getAlias(), status);
  require_success(status);
  std::vector<TextRange> segments;
  for (std::size_t begin = 0; breaks.next() != icu::BreakIterator::DONE;) {
    segments.push_back({begin, static_cast<std::size_t>(breaks.current())});
    begin = segments.back().end;
  }
  return segments;
}

TextRange trimmed(std::string_view text, TextRange range) {
  while (!range.empty() && u_isUWhiteSpace(first_character(range.of(text))))
    range.begin += U8_LENGTH(first_character(range.of(text)));
  while (!range.empty() && u_isUWhiteSpace(last_character(range.of(text))))
    range.end -= last_character_size(range.of(text));
  return range;
}

std::string_view trimmed(std::string_view text) { return trimmed(text, {0, text.size()}).of(text); }

char32_t last_character(std::string_view text) {
  return text.empty() ? 0 : first_character(text.substr(text.size() - last_character_size(text)));
}

bool has_letter(std::string_view text) {
  static const Regex kLetter(R"(\p{L})");
  return kLetter.occurs_in(text);
}

bool has_letter_or_digit(std::string_view text) {
  static const Regex kLetterOrDigit(R"([\p{L}\p{N}])");
  return kLetterOrDigit.occurs_in(text);
}

bool is_written_without_spaces(char32_t character) {
  const int width = u_getIntPropertyValue(character, UCHAR_EAST_ASIAN_WIDTH);
  const bool is_korean = u_isalpha(character) && uscript_hasScript(character, USCRIPT_HANGUL);
  return (width == U_EA_WIDE || width == U_EA_FULLWIDTH) && !is_korean &&
         !u_hasBinaryProperty(character, UCHAR_EMOJI);
}

std::string case_folded(std::string_view text) {
  return to_utf8(icu::UnicodeString::fromUTF8(text).foldCase());
}

std::string upper_cased(std::string_view text) {
  return to_utf8(icu::UnicodeString::fromUTF8(text).toUpper(icu::Locale::getRoot()));
}

std::string capitalized(std::string_view text) {
  if (text.empty()) return {};
  std::string result;
  append_utf8(result, u_totitle(first_character(text)));
  return result.append(text.substr(U8_LENGTH(first_character(text))));
}

std::string lower_cased(std::string_view text) {
  return to_utf8(icu::UnicodeString::fromUTF8(text).toLower(icu::Locale::getRoot()));
}

std::string composed(std::string_view text) {
  UErrorCode status = U_ZERO_ERROR;
  std::string result;
  icu::StringByteSink sink(&result);
  icu::Normalizer2::getNFCInstance(status)->normalizeUTF8(0, text, sink, nullptr, status);
  return result;
}

bool is_invisible(std::string_view text) {
  static const Regex kVisible(R"([^\p{Z}\p{Cc}\p{Cf}\p{Mn}\x{115F}\x{1160}\x{3164}\x{FFA0}])");
  return !kVisible.occurs_in(text);
}

}  // namespace onmt
