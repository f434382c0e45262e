#include "onmt/document/checks.h"

#include <fmt/format.h>
#include <unicode/uchar.h>

#include <algorithm>

#include "onmt/base/utf8.h"
#include "onmt/options/yaml.h"
#include "onmt/text/languages.h"
#include "onmt/text/regex.h"
#include "onmt/text/unicode.h"

namespace onmt {
namespace {

// Each run of digits in any script, in ASCII and without leading zeros. Separators of thousands are
// left out, so "1,000.5" and "1.000,5" both give 1000 and 5.
Tokens digit_runs(std::string_view text) {
  static const Regex kRun(R"(\d{1,3}(?:[.,'’ \x{A0}\x{2009}\x{202F}]\d{3}(?!\d))++|\d++)");
  Tokens runs;
  for (const TextRange& run : kRun.find_all(text)) {
    std::string& digits = runs.emplace_back();
    for (const std::string_view character : split_characters(run.of(text))) {
      const int digit = u_charDigitValue(first_character(character));
      if (digit > 0 || (digit == 0 && !digits.empty())) digits += static_cast<char>('0' + digit);
    }
  }
  return runs;
}

class NumberFinder {
 public:
  NumberFinder(std::string_view translation, const std::string& language)
      : translation_(translation), language_(language), runs_(digit_runs(translation)) {
    static const Regex kRun(R"(\d++)");
    // Two numbers with a space between them may look like one.
    for (const TextRange& run : kRun.find_all(translation))
      runs_.push_back(digit_runs(run.of(translation))[0]);
  }

  // `after` is what follows it in the source.
  bool has(std::string_view number, std::string_view after) const {
    static const Regex kTimeOfDay(R"((?i)^\s?[ap]\.?m\b)");
    const Tokens parts = digit_runs(number);
    for (const std::string& part : parts) {
      const bool is_first = &part == parts.data();
      if (part.empty() || has_digits(part) || is_spelt_out(part)) continue;
      if (is_first && part.size() <= 2 && kTimeOfDay.occurs_in(after) &&
          has_digits(std::to_string((std::stoi(part) + 12) % 24)))
        continue;
      if (!is_first && part.ends_with('0') &&
          has_digits(part.substr(0, part.find_last_not_of('0') + 1)))
        continue;  // As 3.50 is 3,5.
      if (!counts_in_other_units(parts.front())) return false;
    }
    return true;
  }

 private:
  bool has_digits(const std::string& digits) const { return std::ranges::count(runs_, digits) > 0; }

  // Its word may be inflected. Where we cannot spell, any small number may have been written out.
  bool is_spelt_out(const std::string& digits) const {
    constexpr std::size_t kMostDigits = 3;
    constexpr int kSmall = 12;
    if (digits.size() > kMostDigits) return false;
    const std::string word = case_folded(spelt_out(std::stoi(digits), language_));
    if (word.empty()) return std::stoi(digits) <= kSmall;
    const std::string_view stem = cut_utf8(word, std::max<std::size_t>(word.size() - 1, 3));
    return case_folded(translation_).find(stem) != std::string::npos;
  }

  // As 20,000 is 2万, and 1,500,000 is 1,5 Millionen.
  bool counts_in_other_units(const std::string& digits) const {
    static const Regex kScaled(
        R"((?i)\d[\d.,]*+(?=\s?(?:[万萬億亿千百만억천]|m[il]l|mio|mrd|bil|тыс|млн|милл)))");
    const auto significant = [](std::string all) {
      std::erase_if(all, [](char c) { return c < '0' || c > '9'; });
      return all.substr(0, all.find_last_not_of('0') + 1);
    };
    return std::ranges::any_of(kScaled.find_all(translation_), [&](const TextRange& number) {
      return significant(std::string(number.of(translation_))).starts_with(significant(digits));
    });
  }

  std::string_view translation_;
  const std::string& language_;
  Tokens runs_;
};

// Digits within a word, as in "B2B" and "3rd", are no number, unless they are an amount, as in
// "£22m" and "5kg". A script without spaces has no such words.
Tokens lost_numbers(std::string_view source, std::string_view translation,
                    const std::string& language) {
  static const Regex kNumber(
      R"((?<=\p{Sc})\d++(?:[.,]\d++)*+|\d++(?:[.,]\d++)*+(?=(?:[mb]illion|bn|[kcm]m|[km]g|ml)\b)|)"
      R"((?:[\p{Lu}\p{Ll}]\d[\d.,:]*+|\d[\d.,:]*+(?<=\d)[\p{Lu}\p{Ll}])(*SKIP)(*FAIL)|\d++(?:[.,:]\d++)*+)");
  const std::vector<TextRange> numbers = kNumber.find_all(source);
  Tokens lost;
  if (numbers.empty()) return lost;
  const NumberFinder finder(translation, language);
  for (const TextRange& number : numbers) {
    if (!finder.has(number.of(source), source.substr(number.end)))
      lost.emplace_back(number.of(source));
  }
  return lost;
}

// The longest stretch with a letter that is one part three times over or more.
std::string_view longest_repeat(std::string_view text) {
  constexpr std::size_t kLongestPart = 120;
  constexpr std::size_t kShortest = 18;
  std::string_view longest;
  for (std::size_t period = 1; period <= kLongestPart && 3 * period <= text.size() + 1; ++period) {
    // So long a run holds one of these places, and most places start none.
    const std::size_t least = std::max(2 * period - 1, kShortest - std::min(period, kShortest));
    for (std::size_t at = least - 1; at + period < text.size(); at += least) {
      std::size_t begin = at;
      std::size_t end = at;
      while (end + period < text.size() && text[end] == text[end + period]) ++end;
      while (end > at && begin > 0 && text[begin - 1] == text[begin - 1 + period]) --begin;
      const std::string_view run = text.substr(begin, end + period - begin);
      if (end - begin >= least && run.size() > longest.size() && has_letter(run)) longest = run;
      at = std::max(at, end);
    }
  }
  return longest;
}

// In Latin letters, of which a Chinese character or a Korean syllable is worth several.
double worth_of(std::string_view text) {
  double worth = 0;
  for (const char byte : text) {
    const auto lead = static_cast<unsigned char>(byte);
    worth += lead >= 0xE3 && lead <= 0xED ? 2.7 : U8_IS_TRAIL(lead) ? 0 : 1;
  }
  return worth;
}

}  // namespace

Notices check_summary(std::string_view source, std::string_view summary) {
  if (!has_letter_or_digit(summary) && has_letter(source))
    return {{Notice::Kind::empty, "the translation is empty"}};
  if (const std::size_t size = longest_repeat(summary).size();
      size > 0 && size > 2 * longest_repeat(source).size())
    return {{Notice::Kind::loop, "the translation repeats itself"}};
  return {};
}

Notices check_translation(std::string_view source, std::string_view translation,
                          const std::string& language) {
  // A name or a single word may well be the same in two languages.
  static const Regex kProse(
      R"((?<!\p{L})\p{Ll}{2,}+\P{L}++(?:\S++\s++)*?\p{Ll}{2}|\p{Lo}.*\p{Lo}{3})");
  static const Regex kFullStop(R"([.!?]$)");
  static const Regex kOpenEnd(R"([\p{Ll},]$)");
  constexpr double kShortestJudged = 40;
  constexpr double kLong = 150;
  constexpr double kLeastShare = 0.5;
  Notices notices = check_summary(source, translation);
  if (!notices.empty() && notices.front().kind == Notice::Kind::empty) return notices;
  if (trimmed(translation) == trimmed(source) && kProse.occurs_in(source))
    notices.push_back({Notice::Kind::unchanged, "the text came back untranslated"});
  if (const double worth = worth_of(source);
      worth >= kShortestJudged && worth_of(translation) < kLeastShare * worth)
    notices.push_back({Notice::Kind::too_short, "the translation is far shorter than its source"});
  else if (worth >= kLong && kFullStop.occurs_in(source) && kOpenEnd.occurs_in(translation))
    notices.push_back({Notice::Kind::too_short, "the translation stops within its sentence"});
  for (const std::string& number : lost_numbers(source, translation, language))
    notices.push_back({Notice::Kind::lost_number,
                       fmt::format("the translation lacks the number {}", excerpt(number))});
  return notices;
}

}  // namespace onmt
