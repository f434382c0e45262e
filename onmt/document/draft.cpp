#include "onmt/document/draft.h"

#include <unicode/uchar.h>

#include <map>
#include <set>

#include "onmt/base/utf8.h"
#include "onmt/text/unicode.h"

namespace onmt {
namespace {

// Where the text holds the stand-in, and not as part of a longer number or code.
std::vector<TextRange> occurrences(std::string_view stand_in, std::string_view text) {
  static const Regex kCandidate(R"(X[0-9]++|\d++(?:[.,:]\d++)*+|[%&])");
  std::vector<TextRange> found = kCandidate.find_all(text);
  std::erase_if(found, [&](const TextRange& range) { return range.of(text) != stand_in; });
  return found;
}

bool any_within(const std::vector<std::size_t>& places, const TextRange& range) {
  const auto next = std::ranges::upper_bound(places, range.begin);
  return next != places.end() && *next < range.end;
}

std::vector<TextRange> without_spaces(std::vector<TextRange> segments, std::string_view text) {
  std::erase_if(segments, [&](const TextRange& each) { return trimmed(text, each).empty(); });
  return segments;
}

bool is_word(const Atom& atom) {
  return atom.fragment.kind != Fragment::Kind::text || has_letter_or_digit(atom.fragment.text);
}

bool wants_space(const Atom& atom, char32_t facing) {
  return is_word(atom) && !is_written_without_spaces(facing);
}

}  // namespace

Draft::Draft(const PlainText& source, TextRange sentence, std::string_view translation,
             std::span<const TermUse> terms)
    : source_(source), sentence_(sentence), translation_(translation) {
  const auto start = [](const Substitute& each) { return each.range.begin; };
  const auto first = std::ranges::lower_bound(source.substitutes, sentence.begin, {}, start);
  const auto last = std::ranges::lower_bound(source.substitutes, sentence.end, {}, start);
  for (auto each = first; each != last; ++each) {
    const auto holds_it = [&](const TermUse& term) {
      return term.source.shifted(sentence.begin).overlap(each->range) > 0;
    };
    if (std::ranges::none_of(terms, holds_it)) required_.push_back({*each});
  }
  find_stand_ins();
  find_names();
  needs_attention_ =
      any_within(source.anchors, sentence) ||
      std::ranges::any_of(required_, [](const Required& each) { return !each.found; });
  needs_words_ = needs_attention_ || !required_.empty() || any_within(source.boundaries, sentence);
}

void Draft::find_stand_ins() {
  std::map<std::string_view, std::vector<Required*>> by_stand_in;
  for (Required& each : required_) {
    if (each.substitute.plain_name.empty())
      by_stand_in[each.substitute.range.of(source_.text)].push_back(&each);
  }
  for (const auto& [stand_in, wanted] : by_stand_in) {
    const std::vector<TextRange> found = occurrences(stand_in, translation_);
    for (std::size_t index = 0; index < found.size(); ++index) {
      if (index < wanted.size()) {
        wanted[index]->found = found[index];
      } else if (has_letter_or_digit(stand_in)) {
        surplus_.push_back(found[index]);
      }
    }
  }
}

// A capital says nothing at the start of a sentence, or in a title. Such a word is put back where
// the model has copied it, and is otherwise taken to have been translated.
void Draft::find_names() {
  static const Regex kSmallWord(R"((?<![\p{L}\p{M}'’-])\p{Ll}{4})");
  static const Regex kFourWords(R"((?:\p{L}{2}\S*+\s++){3}\p{L})");
  const auto is_free = [&](const TextRange& range) {
    return std::ranges::none_of(required_, [&](const Required& other) {
      return other.found && other.found->overlap(range) > 0;
    });
  };
  for (Required& name : required_) {
    const Substitute& own = name.substitute;
    if (own.plain_name.empty()) continue;
    for (const std::string& spelling :
         {own.fragment.text, own.plain_name, capitalized(own.plain_name)}) {
      for (std::size_t at = translation_.find(spelling); !name.found && at != std::string::npos;
           at = translation_.find(spelling, at + 1)) {
        const TextRange range{at, at + spelling.size()};
        const char32_t before = last_character(translation_.substr(0, at));
        if ((!u_isalpha(before) || is_written_without_spaces(before)) && is_free(range))
          name.found = range;
      }
    }
  }
  std::erase_if(required_, [&](const Required& name) {
    const Substitute& own = name.substitute;
    if (own.plain_name.empty() || name.found) return false;
    const std::string_view text = sentence_.of(source_.text);
    const bool is_title = !kSmallWord.occurs_in(text) && kFourWords.occurs_in(text);
    if (has_letter(TextRange{sentence_.begin, own.range.begin}.of(source_.text)) && !is_title)
      return false;
    doubtful_names_.push_back(own.fragment.text);
    return true;
  });
}

// Unicode's words, with each stand-in a word of its own.
std::vector<TextRange> Draft::target_segments() const {
  std::set<std::size_t> ends;
  for (const TextRange& word : unicode_segments(translation_, BreakKind::word))
    ends.insert(word.end);
  const auto set_apart = [&](const TextRange& range) {
    ends.erase(ends.upper_bound(range.begin), ends.lower_bound(range.end));
    ends.insert({range.begin, range.end});
  };
  for (const Required& each : required_) {
    if (each.found) set_apart(*each.found);
  }
  std::ranges::for_each(surplus_, set_apart);
  ends.erase(0);
  std::vector<TextRange> segments;
  segments.reserve(ends.size());
  for (const std::size_t end : ends)
    segments.push_back({segments.empty() ? 0 : segments.back().end, end});
  return segments;
}

Sided<SentenceModel::Worded> Draft::words() const {
  const std::string_view text = sentence_.of(source_.text);
  return {{text, without_spaces(unicode_segments(text, BreakKind::word), text)},
          {translation_, without_spaces(target_segments(), translation_)}};
}

// Punctuation draws attention that says nothing of a word's origin. What is left is sharpened, so
// that many faint links do not outweigh a clear one.
std::vector<Atom::Link> Draft::links_of(std::string_view word, std::span<const float> weights,
                                        std::span<const TextRange> source_words) const {
  const bool is_punctuation = !has_letter_or_digit(word);
  std::vector<Atom::Link> links;
  float sum = 0;
  for (std::size_t index = 0; index < weights.size(); ++index) {
    const TextRange range = source_words[index].shifted(sentence_.begin);
    if (!is_punctuation && u_ispunct(first_character(range.of(source_.text)))) continue;
    links.push_back({range, weights[index] * weights[index]});
    sum += links.back().weight;
  }
  if (!(sum > 0)) return {{sentence_}};
  for (Atom::Link& link : links) link.weight /= sum;
  return links;
}

std::vector<Atom> Draft::linked_words(const SentenceModel::Attention& attention) const {
  const std::vector<TextRange> source_words =
      attention.empty() ? std::vector<TextRange>() : words().src.words;
  const auto in_proportion = [&](std::size_t offset) {
    return sentence_.begin + offset * (sentence_.size() - 1) / translation_.size();
  };
  std::vector<Atom> atoms;
  auto row = attention.begin();
  for (const TextRange& segment : target_segments()) {
    Atom& atom = atoms.emplace_back(
        Atom{Fragment::of_text(std::string(segment.of(translation_))), {}, sentence_});
    if (trimmed(atom.fragment.text).empty()) continue;
    atom.links = attention.empty() ? std::vector<Atom::Link>{{{in_proportion(segment.begin),
                                                               in_proportion(segment.end) + 1}}}
                                   : links_of(atom.fragment.text, *row++, source_words);
  }
  return atoms;
}

std::vector<Atom> Draft::atoms(const SentenceModel::Attention& attention) const {
  if (!needs_words_)
    return {{Fragment::of_text(std::string(translation_)), {{sentence_}}, sentence_}};
  std::vector<Atom> atoms;
  TextRange segment;
  for (Atom& atom : linked_words(attention)) {
    segment = {segment.end, segment.end + atom.fragment.text.size()};
    const auto known = std::ranges::find(required_, segment, &Required::found);
    if (known != required_.end())
      atom = {known->substitute.fragment, {{known->substitute.range}}, sentence_};
    if (std::ranges::count(surplus_, segment) == 0) {
      add_in_parts(std::move(atom), atoms);
    } else if (!atoms.empty() && atoms.back().links.empty()) {
      atoms.pop_back();
    }
  }
  for (const Required& each : required_) {
    if (!each.found) put_in(each.substitute, atoms);
  }
  drop_added_spaces(atoms);
  restore_order(atoms);
  return atoms;
}

// What was written together, as 10<sup>3</sup> and %s%d are, comes together again.
void Draft::drop_added_spaces(std::vector<Atom>& atoms) const {
  const auto is_kept = [](const Atom& atom) { return atom.fragment.kind != Fragment::Kind::text; };
  const auto is_space = [&](auto atom) {
    return atom != atoms.end() && atom->fragment.text == " ";
  };
  const auto is_digit = [&](auto atom) {
    return atom != atoms.end() && u_isdigit(first_character(atom->fragment.text));
  };
  const std::vector<std::size_t>& all = source_.added_spaces;
  for (auto space = std::ranges::lower_bound(all, sentence_.begin);
       space != all.end() && *space < sentence_.end; ++space) {
    const auto find_first = [&] {
      return std::ranges::find_if(atoms, [&](const Atom& each) {
        return is_kept(each) && each.links[0].source.end == *space;
      });
    };
    const auto first = find_first();
    const auto second = std::ranges::find_if(atoms, [&](const Atom& each) {
      return is_kept(each) && each.links[0].source.begin == *space + 1;
    });
    const bool follows_space =
        second != atoms.end() && second != atoms.begin() && is_space(second - 1);
    if (first != atoms.end() && second != atoms.end()) {
      Atom moved = std::move(*second);
      atoms.erase(follows_space ? second - 1 : second, second + 1);
      atoms.insert(find_first() + 1, std::move(moved));
    } else if (first != atoms.end() && is_space(first + 1) && is_digit(first + 2)) {
      atoms.erase(first + 1);
    } else if (follows_space && second - 1 != atoms.begin() && is_digit(second - 2)) {
      atoms.erase(second - 1);
    }
  }
}

// A word that has tags inside, such as CO<sub>2</sub>, keeps them there if the model copied it.
void Draft::add_in_parts(Atom atom, std::vector<Atom>& atoms) const {
  const auto origin = std::ranges::find_if(atom.links, [&](const Atom::Link& link) {
    return link.source.of(source_.text) == atom.fragment.text &&
           any_within(source_.anchors, link.source);
  });
  if (atom.fragment.kind != Fragment::Kind::text || origin == atom.links.end())
    return atoms.push_back(std::move(atom));
  for (TextRange rest = origin->source; !rest.empty();) {
    const auto next = std::ranges::upper_bound(source_.anchors, rest.begin);
    const TextRange part{rest.begin,
                         next == source_.anchors.end() ? rest.end : std::min(*next, rest.end)};
    atoms.push_back({Fragment::of_text(std::string(part.of(source_.text))), {{part}}, sentence_});
    rest.begin = part.end;
  }
}

// In the place of what the model made of it, if that is clear; otherwise between two words.
void Draft::put_in(const Substitute& missing, std::vector<Atom>& atoms) const {
  const Atom atom{missing.fragment, {{missing.range}}, sentence_};
  const AtomRun run = best_run(atoms, missing.range, [&](std::size_t index) {
    const Atom& each = atoms[index];
    const bool is_placed =
        each.links.size() == 1 && std::ranges::any_of(required_, [&](const Required& other) {
          return other.substitute.range == each.links[0].source;
        });
    const bool is_full_stop = index + 1 == atoms.size() && !is_word(each);
    return !is_placed && !is_full_stop;
  });
  if (run.begin < run.end && atoms[run.begin].share_of(missing.range) > 0.5F) {
    atoms.insert(atoms.erase(atoms.begin() + run.begin, atoms.begin() + run.end), atom);
    return;
  }
  const auto place = atoms.begin() + best_boundary(atoms, source_.text, missing.range.begin);
  const Atom space{Fragment::of_text(" "), {}, sentence_};
  std::vector<Atom> added{atom};
  if (place != atoms.begin() && wants_space(place[-1], last_character(place[-1].fragment.text)))
    added.insert(added.begin(), space);
  if (place != atoms.end() && wants_space(*place, first_character(place->fragment.text)))
    added.push_back(space);
  atoms.insert(place, added.begin(), added.end());
}

// A program would fill swapped placeholders with each other's values, or crash.
void Draft::restore_order(std::vector<Atom>& atoms) const {
  std::vector<const Substitute*> positional;
  for (const Required& each : required_) {
    if (each.substitute.is_positional) positional.push_back(&each.substitute);
  }
  auto next = positional.begin();
  for (Atom& atom : atoms) {
    const auto is_atom = [&](const Substitute* each) {
      return each->range == atom.links[0].source;
    };
    if (atom.fragment.kind == Fragment::Kind::verbatim && std::ranges::any_of(positional, is_atom))
      atom.fragment = (*next++)->fragment;
  }
}

}  // namespace onmt
