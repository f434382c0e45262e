#include "onmt/document/sentences.h"

#include <cmath>

#include "onmt/text/regex.h"
#include "onmt/text/unicode.h"
#include "onmt/text/words.h"

namespace onmt {
namespace {

StringSet word_set(std::string_view words) {
  const Tokens list = split_words(words);
  return {list.begin(), list.end()};
}

// Abbreviations that lead to a name, a number or an example, and so end no sentence.
bool leads_on(std::string_view word) {
  static const StringSet kWords = word_set(
      "Mr Mrs Ms Messrs Dr Prof Rev Fr Hon Pres Gov Sen Rep Gen Col Maj Capt Lt Sgt Cpl Adm Det "
      "Insp Supt Mt Ft vs cf e.g i.e E.g approx Fig fig Eq pp Vol vol "
      "Hr Frl Dipl Ing Nr Abs Abb bzw ca vgl Vgl sog inkl evtl ggf bspw z.B Z.B d.h u.a v.a "
      "MM Mme Mlle Mgr Pr Sra Srta Dra Dña Sig Dott Avv dhr mevr ул им проф");
  return kWords.contains(word);
}

// Initials, and abbreviations that may stand at a sentence's end as well.
bool may_lead_on(std::string_view word) {
  static const Regex kInitials(R"(^(?:\p{L}{1,2}\.-?)*(?=\p{Lu}|\p{Ll})\p{L}$)");
  static const StringSet kWords = word_set(
      "St Jr Sr Inc Ltd Co Corp Bros Ave Blvd Dept No no Nos Art Sec Sect Ch Chap Para Ref Tab etc "
      "al "
      "Ph Jan Feb Aug Sep Sept Oct Nov Dec Mio Mrd Str Tel usw");
  return kWords.contains(word) || kInitials.occurs_in(word);
}

// Words that have a capital only where a sentence starts.
bool opens_sentence(std::string_view word) {
  static const StringSet kWords = word_set(
      "The A An This That These Those There It I He She We They You His Her Its Their Our My But "
      "And So Yet If When While As After Before Since In On At For With From By To However Then "
      "Now What Why How Who Some Many Most All One Two Three Several "
      "Der Die Das Den Dem Ein Eine Einen Es Er Sie Wir Ich Dies Diese Dieser Aber Doch Und Auch "
      "Dann Wenn Als Im Am Bei Mit Nach Für Zwei "
      "Le La Les Un Une Il Elle Ils Nous Ce Cette Mais Dans El Los Las Una Pero En Het Een");
  return kWords.contains(word);
}

// German and its neighbours write "the 3rd" as "der 3.", and nouns with a capital.
bool is_ordinal(std::string_view before, std::string_view after) {
  static const Regex kAfterArticle(
      R"((?i)(?:^|\b(?:de[rnms]|die|das|[aiv]o?m|zu[mr]|beim|bis|ab|seit|(?:s?ein|ihr|jed)e?[nmrs]?) ))"
      R"(\d{1,3}(?:\.\d{1,2})*\.$)");
  static const Regex kDay(R"(\b\d\d?\.$)");
  static const StringSet kMonths = word_set(
      "Januar Februar März April Mai Juni Juli August September Oktober November Dezember");
  return kAfterArticle.occurs_in(before) || (kDay.occurs_in(before) && kMonths.contains(after));
}

// Whether Unicode's rules are wrong to end the sentence `before` where `after` starts.
bool is_vetoed(std::string_view before, std::string_view gap, std::string_view after) {
  static const Regex kLineBreak(R"(\v)");
  static const Regex kGoesOn(R"(^(?:(?=\p{Changes_When_Titlecased})\p{Ll}|[,;:]))");
  static const Regex kAsciiStop(R"([.!?]$)");
  static const Regex kAsciiWord(R"(^[A-Za-z0-9])");
  static const Regex kLastWord(R"((?<![\p{L}\p{N}'’])(\p{L}[\p{L}.]*)\.$)");
  static const Regex kFirstWord(R"(^[\p{Pi}\p{Ps}"']*(\p{L}+)(?![.\p{L}]))");
  constexpr std::size_t kBytesThatMatter = 48;
  if (kLineBreak.occurs_in(gap)) return false;
  before.remove_prefix(before.size() - std::min(before.size(), kBytesThatMatter));
  if (kGoesOn.occurs_in(after)) return true;
  if (gap.empty() && kAsciiStop.occurs_in(before) && kAsciiWord.occurs_in(after)) return true;

  const auto word_in = [](const Regex& regex, std::string_view text) {
    const std::vector<TextRange> groups = regex.find(text);
    return groups.empty() ? std::string_view() : groups[1].of(text);
  };
  const std::string_view last = word_in(kLastWord, before);
  const std::string_view next = word_in(kFirstWord, after);
  if (leads_on(last)) return true;
  return (may_lead_on(last) || is_ordinal(before, next)) && !opens_sentence(next);
}

// How good a place to cut a sentence follows this word, from 0 to 1.
double break_strength(std::string_view word, bool space_follows) {
  static const Regex kClauseEnd(R"(^[.!?;:…–—；：؛]$)");
  static const Regex kComma(R"(^[,،、，)]$)");
  const bool is_open = space_follows || is_written_without_spaces(last_character(word));
  if (is_open && kClauseEnd.occurs_in(word)) return 1;
  if (is_open && kComma.occurs_in(word)) return 0.7;
  return space_follows ? 0.3 : 0;
}

// The strongest break that is near the middle, or 0 if the text is one word.
std::size_t best_weak_break(std::string_view text) {
  const std::vector<TextRange> words = unicode_segments(text, BreakKind::word);
  std::size_t best = 0;
  double best_worth = -2;
  for (std::size_t index = 0; index + 1 < words.size(); ++index) {
    const double place = static_cast<double>(words[index].end) / static_cast<double>(text.size());
    const bool space_follows = trimmed(text, words[index + 1]).empty();
    const double worth =
        break_strength(words[index].of(text), space_follows) - 4 * std::pow(place - 0.5, 2);
    if (worth > best_worth) std::tie(best, best_worth) = std::pair(words[index].end, worth);
  }
  return best;
}

}  // namespace

std::vector<TextRange> split_sentences(std::string_view text) {
  // French sets a closing quote off by a space, and Unicode takes no asterisk for one.
  static const Regex kClosingQuote(R"(^[»”›)\]]+(?=\s|$))");
  static const Regex kClosingEmphasis(R"(^[*_]+(?=\s|$))");
  std::vector<TextRange> sentences;
  for (const TextRange& candidate : unicode_segments(text, BreakKind::sentence)) {
    TextRange next = trimmed(text, candidate);
    const auto gap = [&] { return TextRange{sentences.back().end, next.begin}.of(text); };
    if (!sentences.empty() && gap().find('\n') == std::string_view::npos) {
      auto closing = kClosingQuote.find(next.of(text));
      if (closing.empty() && gap().empty()) closing = kClosingEmphasis.find(next.of(text));
      if (!closing.empty()) {
        sentences.back().end = next.begin + closing[0].end;
        next = trimmed(text, {sentences.back().end, next.end});
      }
    }
    if (next.empty()) continue;
    if (!sentences.empty() && is_vetoed(sentences.back().of(text), gap(), next.of(text))) {
      sentences.back().end = next.end;
    } else {
      sentences.push_back(next);
    }
  }
  return sentences;
}

TextRange without_frame(std::string_view text, TextRange sentence) {
  static const Regex kFrames[] = {
      Regex(R"(^(?:(?:#{1,6}|[-*•>]) +|\| *)(.+)$)"),  // A heading, an item or a quotation.
      Regex(R"(^\[([^\[\]]+)\]$)"),
      Regex(R"(^\(([^()]+)\)$)"),
      Regex(R"(^\*+([^*]+)\**$|^([^*]+[.!?])\*+$)"),
      Regex(R"(^["“„«]([^"“”„«»]+)$|^([^"“”„«»]+[.!?…]\s?)["”»]$)"),
      Regex(R"(^[(\[]([^()\[\]]+)$|^([^()\[\]]+[.!?…]\s?)[)\]]$)")};
  static const Regex kMayHaveFrame(R"(^[-#*•>|\[("“„«]|[*"”»)\]]$)");
  if (!kMayHaveFrame.occurs_in(sentence.of(text))) return sentence;
  for (const Regex& frame : kFrames) {
    const std::vector<TextRange> groups = frame.find(sentence.of(text));
    if (groups.empty()) continue;
    const TextRange inner =
        trimmed(text, groups[groups[1].empty() ? 2 : 1].shifted(sentence.begin));
    // The target's script is to decide on the spaces around such a sentence.
    if (!inner.empty() && !is_written_without_spaces(last_character(inner.of(text))))
      sentence = inner;
  }
  return sentence;
}

std::vector<std::size_t> cell_ends(std::string_view text) {
  // In an indented line two spaces part columns, as in a program's help. In prose they are a slip.
  static const Regex kGap(
      R"((?m)\t|(?<=\S)\|(?=[\p{Lu}\d])| \| |(?<=\S) {4,}|^ +[^\s][^\t\n]*?\K {2,})");
  std::vector<std::size_t> ends;
  if (text.find_first_of("\t|") == std::string_view::npos &&
      text.find("  ") == std::string_view::npos)
    return ends;
  for (const TextRange& gap : kGap.find_all(text)) ends.push_back(gap.begin);
  return ends;
}

std::vector<TextRange> cut_to_fit(std::string_view text, TextRange sentence,
                                  const std::function<bool(std::string_view)>& fits) {
  std::vector<TextRange> parts;
  for (std::vector waiting{sentence}; !waiting.empty();) {
    const TextRange part = waiting.back();
    waiting.pop_back();
    const std::size_t cut = fits(part.of(text)) ? 0 : best_weak_break(part.of(text));
    if (cut == 0) {
      parts.push_back(part);
    } else {
      waiting.push_back(trimmed(text, {part.begin + cut, part.end}));
      waiting.push_back(trimmed(text, {part.begin, part.begin + cut}));
    }
  }
  return parts;
}

}  // namespace onmt
