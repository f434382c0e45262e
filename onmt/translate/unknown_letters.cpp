#include "onmt/translate/unknown_letters.h"

#include <unicode/uchar.h>

#include <algorithm>

#include "onmt/base/utf8.h"
#include "onmt/text/languages.h"
#include "onmt/text/regex.h"
#include "onmt/text/unicode.h"
#include "onmt/text/vocabulary.h"

namespace onmt {
namespace {

// The letters that follow or lead up to an unknown one, within its word.
std::string_view rest_of_word(std::string_view after) {
  static const Regex kLetters(R"(^[\p{L}\p{M}]*)");
  return kLetters.find(after)[0].of(after);
}

std::string_view start_of_word(std::string_view before) {
  static const Regex kLetters(R"((?<![\p{L}\p{M}])[\p{L}\p{M}]*+$)");
  return kLetters.find(before)[0].of(before);
}

// What a word of the source has between this start and this end, if it is a letter or two.
std::vector<std::string_view> middles_in(std::string_view source, std::string_view start,
                                         std::string_view end) {
  static const Regex kWord(R"([\p{L}\p{M}]+)");
  std::vector<std::string_view> middles;
  for (const TextRange& range : kWord.find_all(source)) {
    std::string_view word = range.of(source);
    if (word.size() <= start.size() + end.size() || !word.starts_with(start) ||
        !word.ends_with(end))
      continue;
    word = word.substr(start.size(), word.size() - start.size() - end.size());
    if (split_characters(word).size() <= 2) middles.push_back(word);
  }
  return middles;
}

// Latin, Greek and Cyrillic ones, for a language that is not known.
Tokens small_letters_in(const Spelling& spelling) {
  Tokens letters;
  for (char32_t letter = U'à'; letter <= U'ӹ'; ++letter) {
    if (u_islower(letter) && spelling.of(letter).fate == Spelling::Character::Fate::kept)
      append_utf8(letters.emplace_back(), letter);
  }
  return letters;
}

}  // namespace

LetterRestorer::LetterRestorer(const Spelling& target, const std::string& language)
    : target_(target) {
  Tokens alphabet = alphabet_of(language);
  if (alphabet.empty()) alphabet = small_letters_in(target);
  for (const std::string& small : alphabet) {
    const std::string writable = target.readable(small);
    if (!target.keeps_all_of(writable) || writable.empty()) continue;
    if (writable != small) letters_.push_back({small, writable, false});
    if (const std::string capital = capitalized(small);
        capital != small && !target.keeps_all_of(capital))
      letters_.push_back({capital, writable, true});
  }
}

// The model reads the text to the word's end with each letter in its writable form.
const LetterRestorer::Letter* LetterRestorer::likeliest(std::string_view before,
                                                        std::string_view after,
                                                        const Scorer& score) const {
  static const Regex kSmall(R"(\p{Ll})");
  static const Regex kSentenceStart(R"((?:^|[.!?:])\W*$)");
  static const Regex kWholeWord("[ÀÁÅÈÉÍ]");
  const std::string_view start = start_of_word(before);
  const std::string_view end = rest_of_word(after);
  const bool is_in_capitals =
      !kSmall.occurs_in(start) && !kSmall.occurs_in(end) && start.size() + end.size() > 1;
  std::vector<const Letter*> candidates;
  Tokens texts;
  for (const Letter& letter : letters_) {
    // Only a capital that has a small form of its own is judged at the start of a word.
    const bool is_respelt = letter.writable != lower_cased(letter.text);
    const bool wants_capital =
        is_in_capitals || (start.empty() && (!is_respelt || kSentenceStart.occurs_in(before)));
    if (letter.is_capital != wants_capital) continue;
    // Alone, it is more often some sign than one of the few words of one letter.
    if (start.empty() && end.empty() &&
        !(kWholeWord.occurs_in(letter.text) && kSentenceStart.occurs_in(before)))
      continue;
    candidates.push_back(&letter);
    texts.push_back(target_.readable(before) + letter.writable +
                    std::string(is_in_capitals ? lower_cased(end) : end));
  }
  if (candidates.empty()) return nullptr;
  const std::vector<double> scores = score(texts);
  return candidates[std::ranges::max_element(scores) - scores.begin()];
}

int LetterRestorer::restore(std::string& translation, std::string_view source,
                            const Scorer& score) const {
  constexpr int kMostJudged = 8;  // A translation with more is beyond mending.
  constexpr std::size_t kShortestLikeness = 3;
  int failures = 0;
  int judged = 0;
  for (std::size_t at = 0; (at = translation.find(kUnknownLetter, at)) != std::string::npos;) {
    const std::string_view before = std::string_view(translation).substr(0, at);
    const std::string_view after = std::string_view(translation).substr(at + kUnknownLetter.size());
    const std::string_view start = start_of_word(before);
    const std::string_view end = rest_of_word(after);
    const std::vector<std::string_view> middles = middles_in(source, start, end);
    const auto unwritable = std::ranges::find_if(
        middles, [&](std::string_view each) { return !target_.keeps_all_of(each); });
    std::string meant(kUnknownToken);
    if (unwritable != middles.end()) {
      meant = *unwritable;
    } else if (const Letter* letter =
                   ++judged <= kMostJudged ? likeliest(before, after, score) : nullptr) {
      meant = letter->text;
    } else if (!middles.empty() && start.size() + end.size() >= kShortestLikeness) {
      meant = middles.front();
    } else {
      ++failures;
    }
    translation.replace(at, kUnknownLetter.size(), meant);
  }
  return failures;
}

}  // namespace onmt
