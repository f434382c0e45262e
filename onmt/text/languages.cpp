#include "onmt/text/languages.h"

#include <unicode/localematcher.h>
#include <unicode/plurrule.h>
#include <unicode/rbnf.h>
#include <unicode/ulocdata.h>
#include <unicode/uniset.h>
#include <unicode/uscript.h>

#include <algorithm>

#include "onmt/base/utf8.h"
#include "onmt/text/regex.h"
#include "onmt/text/unicode.h"

namespace onmt {
namespace {

// OPUS-MT's, LibreTranslate's and NLLB's own spellings.
const StringMap<std::string> kOwnCodes{{"pob", "pt-BR"},   {"pb", "pt-BR"},    {"zt", "zh-Hant"},
                                       {"zht", "zh-Hant"}, {"kor_hang", "ko"}, {"ko-hang", "ko"}};

icu::Locale locale_of(const std::string& code) {
  const auto own = kOwnCodes.find(case_folded(code));
  return icu::Locale::createCanonical((own == kOwnCodes.end() ? code : own->second).c_str());
}

std::string text_of(const icu::UnicodeString& text) {
  std::string bytes;
  return text.toUTF8String(bytes);
}

// As in "de-Latn". Norwegian without more is Bokmål.
std::string language_and_script(const std::string& code) {
  UErrorCode status = U_ZERO_ERROR;
  icu::Locale locale = locale_of(code);
  locale.addLikelySubtags(status);
  const std::string language = locale.getLanguage();
  return (language == "no" ? "nb" : language) + "-" + locale.getScript();
}

bool is_named_by_icu(const icu::Locale& locale) {
  icu::UnicodeString name;
  return text_of(locale.getDisplayLanguage(icu::Locale::getEnglish(), name)) !=
         locale.getLanguage();
}

}  // namespace

std::string language_tag(const std::string& code) {
  if (!is_language(code)) return code;
  UErrorCode status = U_ZERO_ERROR;
  const icu::Locale locale = locale_of(code);
  icu::Locale shortest = locale;
  shortest.minimizeSubtags(status);
  // The script is left out where it goes without saying. A region is kept.
  const bool is_implied = *locale.getCountry() == '\0' && *shortest.getCountry() == '\0';
  const auto tag = (is_implied ? shortest : locale).toLanguageTag<std::string>(status);
  return U_FAILURE(status) || tag.starts_with("und") ? code : tag;
}

bool is_language(const std::string& code) {
  static const Regex kShape(R"(^[A-Za-z]{2,3}(?:[-_][A-Za-z0-9]{2,8}){0,3}$)");
  // ISO 639's codes for several languages at once, which OPUS-MT names its models by.
  static const Regex kFamily(
      "^(?:aav|afa|alv|art|bat|ber|bnt|cau|ccs|cel|cpf|cpp|cus|dra|euq|fiu|gem|gmq|gmw|grk|iir|inc|"
      "ine|ira|itc|map|mkh|mul|nic|phi|poz|pqe|pqw|roa|sal|sem|sit|sla|taw|trk|tut|und|urj|zl[esw])"
      "$");
  return kShape.occurs_in(code) && !kFamily.occurs_in(code);
}

bool is_same_language(const std::string& one, const std::string& other) {
  return one == other || (is_language(one) && is_language(other) &&
                          language_and_script(one) == language_and_script(other));
}

bool is_reversed(const Sided<std::string>& found, const Sided<std::string>& wanted) {
  const auto is = [](const std::string& one, const std::string& other) {
    return !one.empty() && is_same_language(one, other);
  };
  return (is(found.src, wanted.tgt) || is(found.tgt, wanted.src)) && !is(found.src, wanted.src) &&
         !is(found.tgt, wanted.tgt);
}

std::optional<std::string> nearest_language(const std::string& wanted,
                                            std::span<const std::string> codes) {
  if (std::ranges::count(codes, wanted) > 0) return wanted;
  // ICU would also offer a language that the same people can read, such as Spanish for Catalan.
  Tokens same;
  for (const std::string& code : codes) {
    if (!is_same_language(code, wanted)) continue;
    if (language_tag(code) == language_tag(wanted)) return code;
    // To ICU "pt" is "pt-BR", and the first of equals wins.
    same.insert(*locale_of(code).getCountry() == '\0' ? same.begin() : same.end(), code);
  }
  if (same.empty()) return std::nullopt;
  icu::LocaleMatcher::Builder matcher;
  for (const std::string& code : same) matcher.addSupportedLocale(locale_of(code));
  UErrorCode status = U_ZERO_ERROR;
  return same[std::max(
      matcher.build(status).getBestMatchResult(locale_of(wanted), status).getSupportedIndex(), 0)];
}

std::string language_name(const std::string& code, const char* reader) {
  icu::UnicodeString name;
  return text_of(icu::Locale(language_tag(code).c_str()).getDisplayName(icu::Locale(reader), name));
}

std::optional<std::string> language_called(std::string_view name,
                                           std::span<const std::string> readers) {
  // Many short words are codes too, so one of three letters counts only if it has one of two.
  static const Regex kCommon("^[a-z]{2}(?:-|$)");
  if (const std::string code(name); is_language(code) && is_named_by_icu(locale_of(code)) &&
                                    (code.size() > 3 || kCommon.occurs_in(language_tag(code))))
    return language_tag(code);

  const std::string wanted = case_folded(name);
  std::int32_t count = 0;
  const icu::Locale* all = icu::Locale::getAvailableLocales(count);
  for (const icu::Locale& locale : std::span(all, count)) {
    if (*locale.getCountry() != '\0' || *locale.getScript() != '\0') continue;
    const auto calls_it_so = [&](const icu::Locale& reader) {
      icu::UnicodeString own;
      return text_of(locale.getDisplayLanguage(reader, own).foldCase()) == wanted;
    };
    if (wanted != locale.getLanguage() &&
        (calls_it_so(icu::Locale::getEnglish()) || calls_it_so(locale) ||
         std::ranges::any_of(readers, [&](const std::string& each) {
           return !each.empty() && calls_it_so(locale_of(each));
         })))
      return locale.getLanguage();
  }
  return std::nullopt;
}

bool may_be_written_in(std::string_view text, const std::string& code) {
  constexpr std::size_t kBytesJudged = 4096;
  if (!is_language(code)) return true;
  UErrorCode status = U_ZERO_ERROR;
  std::array<UScriptCode, 8> scripts{};
  const int count =
      uscript_getCode(language_and_script(code).c_str(), scripts.data(), scripts.size(), &status);
  // Counted in bytes, so that a few Latin names do not outweigh a Japanese sentence.
  std::size_t letters = 0;
  std::size_t own = 0;
  for (const std::string_view character : split_characters(cut_utf8(text, kBytesJudged))) {
    const char32_t letter = first_character(character);
    if (!u_isalpha(letter)) continue;
    letters += character.size();
    const auto has_it = [&](UScriptCode script) { return uscript_hasScript(letter, script); };
    if (std::ranges::any_of(std::span(scripts).first(count), has_it)) own += character.size();
  }
  return count == 0 || 2 * own >= letters;
}

Tokens alphabet_of(const std::string& code) {
  if (!is_language(code)) return {};
  UErrorCode status = U_ZERO_ERROR;
  const icu::LocalULocaleDataPointer data(ulocdata_open(locale_of(code).getName(), &status));
  if (U_FAILURE(status) || status == U_USING_DEFAULT_WARNING) return {};
  icu::UnicodeSet set;
  ulocdata_getExemplarSet(data.getAlias(), set.toUSet(), 0, ULOCDATA_ES_STANDARD, &status);
  Tokens letters;
  for (const UChar32 letter : set.codePoints())
    letters.push_back(text_of(icu::UnicodeString(letter)));
  return letters;
}

std::string with_region(const std::string& code) {
  UErrorCode status = U_ZERO_ERROR;
  icu::Locale locale = locale_of(code);
  locale.addLikelySubtags(status);
  return *locale.getCountry() == 0 ? code
                                   : std::string(locale.getLanguage()) + '-' + locale.getCountry();
}

PluralCategories plural_categories(const std::string& code, bool are_ordinal) {
  constexpr int kLargest = 1000;
  UErrorCode status = U_ZERO_ERROR;
  const icu::Locale locale = locale_of(code);
  const std::unique_ptr<icu::PluralRules> rules(icu::PluralRules::forLocale(
      locale, are_ordinal ? UPLURAL_TYPE_ORDINAL : UPLURAL_TYPE_CARDINAL, status));
  const std::unique_ptr<icu::StringEnumeration> known(
      icu::PluralRules::getAvailableLocales(status));
  PluralCategories categories;
  if (U_FAILURE(status)) return categories;
  for (int number = 0; number <= kLargest; ++number)
    categories.of_number.push_back(text_of(rules->select(number)));
  while (const char* language = known->next(nullptr, status)) {
    if (std::string_view(language) != locale.getLanguage()) continue;
    for (const char* name : {"zero", "one", "two", "few", "many", "other"}) {
      if (rules->isKeyword(name)) categories.all.emplace_back(name);
    }
  }
  return categories;
}

std::string spelt_out(int number, const std::string& code) {
  // The rules take a millisecond to load.
  thread_local StringMap<std::optional<icu::RuleBasedNumberFormat>> formats;
  const auto [found, is_new] = formats.try_emplace(code);
  if (is_new && is_language(code)) {
    UErrorCode status = U_ZERO_ERROR;
    found->second.emplace(icu::URBNF_SPELLOUT, locale_of(code), status);
    if (U_FAILURE(status) || status == U_USING_DEFAULT_WARNING) found->second.reset();
  }
  icu::UnicodeString words;
  return found->second
             ? text_of(found->second->format(number, words).findAndReplace(u"\u00AD", u""))
             : "";
}

}  // namespace onmt
