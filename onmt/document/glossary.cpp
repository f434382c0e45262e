#include "onmt/document/glossary.h"

#include <fmt/format.h>
#include <unicode/uchar.h>

#include <set>

#include "onmt/base/utf8.h"
#include "onmt/options/yaml.h"
#include "onmt/text/regex.h"
#include "onmt/text/unicode.h"

namespace onmt {
namespace {

// The words of a text, without its spaces. An apostrophe ends one, as in "l'eau" and "dog's".
std::vector<TextRange> term_words(std::string_view text) {
  static const Regex kPart(R"([^'’\s]+|['’])");
  std::vector<TextRange> words;
  for (const TextRange& word : unicode_segments(text, BreakKind::word)) {
    for (const TextRange& part : kPart.find_all(word.of(text)))
      words.push_back(part.shifted(word.begin));
  }
  return words;
}

// Spellings that differ only in their apostrophes, or in how accents are encoded, become one.
std::string canonical(std::string_view word) { return word == "’" ? "'" : composed(word); }

bool is_in_capitals(const std::string& text) {
  static const Regex kCapitals(R"(^\P{Ll}*\p{Lu}\P{Ll}*\p{Lu}\P{Ll}*$)");
  return kCapitals.occurs_in(text);
}

bool is_hyphenated(std::string_view text, TextRange word) {
  const std::string_view before = text.substr(0, word.begin);
  const std::string_view after = text.substr(word.end);
  return (before.ends_with('-') && u_isalnum(last_character(before.substr(0, word.begin - 1)))) ||
         (after.starts_with('-') && u_isalnum(first_character(after.substr(1))));
}

}  // namespace

std::vector<TextRange> TermUse::places_in(std::string_view translation) const {
  constexpr std::size_t kShortestInCompound = 5;
  const bool needs_word_start = !is_written_without_spaces(first_character(target));
  const std::string small = lower_cased(target);
  std::vector<TextRange> places;
  for (const std::string& spelling : std::set{target, capitalized(target), small}) {
    for (auto at = translation.find(spelling); at != std::string_view::npos;
         at = translation.find(spelling, at + spelling.size())) {
      const char32_t before = last_character(translation.substr(0, at));
      const bool starts_word =
          !needs_word_start || !u_isalpha(before) || is_written_without_spaces(before);
      if (starts_word ? spelling != small || small == target
                      : spelling == small && small.size() >= kShortestInCompound)
        places.push_back({at, at + spelling.size()});
    }
  }
  return places;
}

std::string Glossary::add(std::string_view source, std::string_view target, std::int64_t line) {
  constexpr std::size_t kMostBytes = 1000;
  if (source.size() > kMostBytes || target.size() > kMostBytes)
    return fmt::format("'{}' is over {} bytes, and is left out", excerpt(source), kMostBytes);
  Entry entry{.target = composed(join(split_words(target))), .line = line};
  std::string key;
  for (const TextRange& word : term_words(source)) {
    const std::string spelling = canonical(word.of(source)) + ' ';
    entry.source += spelling;
    starts_.insert(std::hash<std::string>()(key += case_folded(spelling)));
  }
  std::vector<Entry>& alike = entries_[key];
  const auto earlier = std::ranges::find(alike, entry.source, &Entry::source);
  if (earlier == alike.end()) {
    alike.push_back(std::move(entry));
  } else if (earlier->target != entry.target) {
    return fmt::format("'{}' is '{}' here, but '{}' on line {}, which counts", excerpt(source),
                       excerpt(target), excerpt(earlier->target), earlier->line);
  }
  return {};
}

std::vector<TermUse> Glossary::find(std::string_view sentence) const {
  static const Regex kCapital(R"(\p{Lu})");
  const std::vector<TextRange> words = term_words(sentence);
  std::vector<TermUse> matches;
  for (auto first = words.begin(); first != words.end(); ++first) {
    std::string written;
    for (auto last = first; last != words.end(); ++last) {
      written += canonical(last->of(sentence)) + ' ';
      const std::string key = case_folded(written);
      if (!starts_.contains(std::hash<std::string>()(key))) break;
      const auto alike = entries_.find(key);
      if (alike == entries_.end()) continue;
      auto entry = std::ranges::find(alike->second, written, &Entry::source);
      const bool is_exact = entry != alike->second.end();
      if (!is_exact) {
        entry = std::ranges::find_if(alike->second, [&](const Entry& each) {
          return !kCapital.occurs_in(each.source) || capitalized(each.source) == written ||
                 is_in_capitals(written);
        });
      }
      if (entry == alike->second.end()) continue;
      // The "old" of "60-year-old" is no whole word, but the name in "Linux-based" is.
      if (!kCapital.occurs_in(entry->source) && is_hyphenated(sentence, {first->begin, last->end}))
        continue;
      const bool shouts = !is_exact && is_in_capitals(std::string(sentence));
      matches.push_back(
          {{first->begin, last->end}, shouts ? upper_cased(entry->target) : entry->target});
    }
  }
  std::ranges::stable_sort(matches, std::greater(),
                           [](const TermUse& use) { return use.source.size(); });
  std::vector<TermUse> uses;
  for (TermUse& match : matches) {
    const auto overlaps = [&](const TermUse& use) { return use.source.overlap(match.source) > 0; };
    if (std::ranges::none_of(uses, overlaps)) uses.push_back(std::move(match));
  }
  std::ranges::sort(uses, {}, &TermUse::source);
  return uses;
}

}  // namespace onmt
