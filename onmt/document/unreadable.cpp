#include "onmt/document/unreadable.h"

#include <algorithm>

#include "onmt/base/utf8.h"
#include "onmt/text/unicode.h"
#include "onmt/text/words.h"

namespace onmt {
namespace {

class UnreadableFinder {
 public:
  UnreadableFinder(std::string_view text, const Spelling& spelling)
      : text_(text), spelling_(spelling) {}

  // A script without spaces shows no words, so there each character stands alone. Elsewhere a word
  // takes in its digits, fractions and exponents.
  std::vector<ProtectedSpan> find(std::span<const ProtectedSpan> taken) && {
    static const Regex kPart(
        R"((?(DEFINE)(?<unspaced>[\p{sc=Han}\p{sc=Hira}\p{sc=Kana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}ー])))"
        R"(((?:(?!(?&unspaced))[\p{L}\p{N}]\p{M}*+|(?<=\d)[.,](?=\d)|(?<=\w)[⁺⁻\x{200C}\x{200D}\x{AD}])++)|\X)");
    std::string rest(text_);
    for (const ProtectedSpan& span : taken)
      rest.replace(span.range.begin, span.range.size(), span.range.size(), '\n');
    for (std::vector<TextRange> groups;
         !(groups = kPart.find(rest, groups.empty() ? 0 : groups[0].end)).empty();) {
      if (spelling_.keeps_all_of(groups[0].of(text_)) || rest[groups[0].begin] == '\n') continue;
      groups[2].empty() ? add_character(groups[0], rest) : add_word(groups[0]);
    }
    return std::move(spans_);
  }

 private:
  using StandIn = ProtectedSpan::StandIn;

  std::int64_t count_lost(std::string_view part) const {
    const std::string whole = composed(part);
    return std::ranges::count_if(split_characters(whole), [&](std::string_view character) {
      return spelling_.of(first_character(character)).fate == Spelling::Character::Fate::lost;
    });
  }

  void add_word(TextRange range) {
    static const Regex kName(R"(^[\p{Lu}\p{Lt}])");
    static const Regex kFootnote(R"(^(?:\p{L}\p{M}*){3,}\K[⁰¹²³⁴-⁹]+$)");
    static const Regex kOrdinary(R"(^(?:(*script_run:[\p{Ll}\p{Lo}\p{M}\p{Cf}]{4,}))$)");
    const std::string_view word = range.of(text_);
    const std::int64_t lost = count_lost(word);
    if (lost == 0) {
      const bool is_respelt = !spelling_.keeps_all_of(visible_part(composed(word)));
      if (!is_respelt || !kName.occurs_in(word)) return;
      // Beside its plain twin, as È beside E, it could not be told from that.
      const bool has_twin = words().contains(spelling_.readable(word));
      add(range, has_twin ? StandIn::code : StandIn::name);
      return;
    }
    if (const auto mark = kFootnote.find(word);
        !mark.empty() && count_lost(word.substr(0, mark[0].begin)) == 0)
      return add(mark[0].shifted(range.begin), StandIn::nothing);
    // A word of the model's own script with one rare letter is translated, and gets a notice.
    if (kOrdinary.occurs_in(word) && 4 * lost <= std::ssize(split_characters(word))) return;
    add(range, has_letter(word) ? StandIn::code : StandIn::number);
  }

  const StringSet& words() {
    static const Regex kWord(R"([\p{L}\p{M}]+)");
    if (!words_.empty()) return words_;
    for (const TextRange& word : kWord.find_all(text_)) words_.emplace(word.of(text_));
    return words_;
  }

  static std::string visible_part(std::string word) {
    static const Regex kInvisible(R"(\p{Cf})");
    kInvisible.replace_all(word, "");
    return word;
  }

  // A sign beside a number goes with it, as in "≤ 20" and "500 ¥". The model does not see any
  // other.
  void add_character(TextRange range, std::string_view rest) {
    static const Regex kNumberAfter(R"(^[ \x{A0}]?[-+]?\d++(?:[.,]\d++)*+(?![\p{L}\p{N}]))");
    static const Regex kNumberBefore(R"((?<![\p{L}\p{N}.,])\d++(?:[.,]\d++)*+[ \x{A0}]?$)");
    static const Regex kSymbol(R"(^[\p{S}‰‱§#])");
    constexpr std::size_t kReach = 32;
    const std::string_view character = range.of(text_);
    if (count_lost(character) == 0) return;
    if (has_letter(character)) return add(range, StandIn::code);
    if (!kSymbol.occurs_in(character)) return add(range, StandIn::nothing);
    const std::size_t start = range.begin - std::min(range.begin, kReach);
    const auto after = kNumberAfter.find(rest.substr(range.end, kReach));
    const auto before = kNumberBefore.find(TextRange{start, range.begin}.of(rest));
    if (!after.empty()) range.end += after[0].size();
    if (after.empty() && !before.empty()) range.begin -= before[0].size();
    add(range, after.empty() && before.empty() ? StandIn::nothing : StandIn::number);
  }

  // Words of another script that follow each other are one span, such as a first and a last name.
  void add(TextRange range, StandIn stand_in) {
    ProtectedSpan* last = spans_.empty() ? nullptr : &spans_.back();
    const bool joins =
        last != nullptr && last->stand_in == stand_in && stand_in != StandIn::name &&
        (range.begin <= last->range.end ||
         (stand_in == StandIn::code && TextRange{last->range.end, range.begin}.of(text_) == " "));
    if (joins) {
      last->range.end = std::max(last->range.end, range.end);
    } else {
      spans_.push_back({range, stand_in});
    }
  }

  std::string_view text_;
  const Spelling& spelling_;
  StringSet words_;  // Found when first needed.
  std::vector<ProtectedSpan> spans_;
};

}  // namespace

std::vector<ProtectedSpan> unreadable_spans(std::string_view text, const Spelling& spelling,
                                            std::span<const ProtectedSpan> taken) {
  if (spelling.keeps_all_of(text)) return {};
  return UnreadableFinder(text, spelling).find(taken);
}

}  // namespace onmt
