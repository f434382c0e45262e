#include "onmt/text/tokenizer/casing.h"

#include <unicode/locid.h>
#include <unicode/stringoptions.h>
#include <unicode/unistr.h>

#include "onmt/base/utf8.h"

namespace onmt {
namespace {

bool is_single_capital(const Unit& unit) {
  if (unit.casing != Casing::capitalised) return false;
  std::string_view rest = unit.text;
  take_character(rest);
  return rest.empty();
}

bool is_in_capitals(const Unit& unit) {
  return unit.casing == Casing::upper || is_single_capital(unit);
}

bool has_only_digits(std::string_view text) {
  while (!text.empty()) {
    if ((U_GET_GC_MASK(take_character(text)) & U_GC_N_MASK) == 0) return false;
  }
  return true;
}

}  // namespace

Casing casing_with(Casing so_far, UCharCategory category, std::size_t index) {
  const Casing own = category == U_LOWERCASE_LETTER   ? Casing::lower
                     : category == U_UPPERCASE_LETTER ? Casing::upper
                                                      : Casing::none;
  if (index == 0) return own == Casing::upper ? Casing::capitalised : own;
  if (so_far != Casing::capitalised) return own == so_far ? so_far : Casing::mixed;
  if (index == 1) return own == Casing::upper ? Casing::upper : so_far;
  return own == Casing::lower ? so_far : Casing::mixed;
}

Casing casing_of(std::string_view word) {
  Casing casing = Casing::none;
  for (std::size_t letters = 0; !word.empty();) {
    const auto category = static_cast<UCharCategory>(u_charType(take_character(word)));
    if ((U_MASK(category) & U_GC_L_MASK) != 0) casing = casing_with(casing, category, letters++);
  }
  return casing;
}

std::string lower_case(std::string_view text, const std::string& lang) {
  std::string lowered;
  if (!lang.empty())
    return icu::UnicodeString::fromUTF8(text).toLower(lang.c_str()).toUTF8String(lowered);
  while (!text.empty()) {
    const UChar32 code = take_character(text);
    append_utf8(lowered, u_isupper(code) ? u_tolower(code) : code);
  }
  return lowered;
}

std::string restore_case(std::string_view text, Casing casing, const std::string& lang) {
  std::string raised;
  if (!lang.empty()) {
    auto wide = icu::UnicodeString::fromUTF8(text);
    if (casing == Casing::upper) return wide.toUpper(lang.c_str()).toUTF8String(raised);
    return wide.toTitle(nullptr, lang.c_str(), U_TITLECASE_WHOLE_STRING).toUTF8String(raised);
  }
  while (!text.empty() && (raised.empty() || casing == Casing::upper)) {
    append_utf8(raised, u_toupper(take_character(text)));
  }
  return raised.append(text);
}

std::vector<CaseMarks> mark_case(const Units& units, bool soft) {
  // Whether the next unit that has a case is in capitals.
  std::vector<bool> capitals_follow(units.size());
  for (auto i = std::ssize(units) - 1; soft && i > 0; --i) {
    capitals_follow[i - 1] =
        units[i].casing == Casing::none ? capitals_follow[i] : is_in_capitals(units[i]);
  }
  const auto extends_region = [&](std::size_t i) {
    const Unit& unit = units[i];
    if (!soft) return unit.casing == Casing::upper && unit.continues_word;
    if (unit.casing != Casing::none) return is_in_capitals(unit);
    return !is_placeholder(unit.text) && (capitals_follow[i] || has_only_digits(unit.text));
  };

  std::vector<CaseMarks> marks(units.size());
  for (std::size_t i = 0; i < units.size(); ++i) {
    if (units[i].casing == Casing::upper || (capitals_follow[i] && is_single_capital(units[i]))) {
      marks[i].before = kUpperStartMark;
      while (i + 1 < units.size() && extends_region(i + 1)) ++i;
      marks[i].after = kUpperEndMark;
    } else if (units[i].casing == Casing::capitalised) {
      marks[i].before = kCapitalMark;
    }
  }
  return marks;
}

}  // namespace onmt
