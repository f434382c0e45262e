// A term can get into a translation in two ways. It can take the place of the words that translate
// its source, which changes nothing else, but mends no grammar around it. Or the search can be
// steered to it, which may put it anywhere. Both are tried, and the model judges between them.

#include "onmt/document/terms.h"

#include <fmt/format.h>
#include <unicode/uchar.h>

#include "onmt/base/utf8.h"
#include "onmt/document/draft.h"
#include "onmt/options/yaml.h"
#include "onmt/text/languages.h"
#include "onmt/text/unicode.h"

namespace onmt {
namespace {

// Those of the uses that the translation has too few of. A term is wanted as often as its source.
std::vector<const TermUse*> missing_terms(const Sentence& sentence, std::string_view translation) {
  std::vector<const TermUse*> missing;
  for (const TermUse& term : sentence.terms) {
    if (std::ssize(term.places_in(translation)) <
        std::ranges::count(sentence.terms, term.target, &TermUse::target))
      missing.push_back(&term);
  }
  return missing;
}

std::int64_t count_words(std::string_view text) {
  return std::ranges::count_if(unicode_segments(text, BreakKind::word), [&](const TextRange& word) {
    return has_letter_or_digit(word.of(text));
  });
}

// A translation, word by word with its links to the source.
class Aligned {
 public:
  Aligned(const Sentence& sentence, const Draft& draft, const SentenceModel::Attention& attention)
      : sentence_(sentence), atoms_(draft.linked_words(attention)) {
    for (const Atom& atom : atoms_) {
      places_.push_back({text_.size(), text_.size() + atom.fragment.text.size()});
      text_ += atom.fragment.text;
    }
  }

  // Whether the term is there, and not after the sentence's end or in another clause.
  bool has_in_place(const TermUse& term) const {
    constexpr float kLeastShare = 0.3F;
    static const Regex kEnd(R"(\p{Sentence_Terminal}\W*$)");
    const bool ends_in_a_stop = kEnd.occurs_in(sentence_.request.text);
    return std::ranges::any_of(term.places_in(text_), [&](const TextRange& place) {
      if (ends_in_a_stop && !kEnd.occurs_in(std::string_view(text_).substr(place.begin)))
        return false;
      for (std::size_t index = 0; index < atoms_.size(); ++index) {
        if (places_[index].overlap(place) > 0 && share(index, term) >= kLeastShare) return true;
      }
      return false;
    });
  }

  // With each term in the place of the words that translate its source, where those are clear.
  std::string with(std::span<const TermUse* const> terms) const {
    std::vector<std::string> words;
    words.reserve(atoms_.size());
    for (const Atom& atom : atoms_) words.push_back(atom.fragment.text);
    std::vector<bool> is_taken(atoms_.size());
    for (std::size_t index = 0; index < atoms_.size(); ++index) is_taken[index] = must_stay(index);
    for (const TermUse* term : terms) {
      if (std::ranges::count(sentence_.terms, term->target, &TermUse::target) > 1 &&
          has_in_place(*term))
        continue;
      const AtomRun run =
          best_run(atoms_, source_of(*term), [&](std::size_t index) { return !is_taken[index]; });
      if (run.begin == run.end || !is_clear(run, *term)) continue;
      for (std::size_t index = run.begin; index < run.end; ++index) {
        words[index].clear();
        is_taken[index] = true;
      }
      const bool starts_sentence = !has_letter(text_.substr(0, places_[run.begin].begin)) &&
                                   u_isupper(first_character(atoms_[run.begin].fragment.text));
      words[run.begin] = starts_sentence ? capitalized(term->target) : term->target;
    }
    return join(words, "");
  }

 private:
  TextRange source_of(const TermUse& term) const {
    return term.source.shifted(sentence_.range.begin);
  }
  float share(std::size_t atom, const TermUse& term) const {
    return atoms_[atom].share_of(source_of(term));
  }

  // Punctuation, a number or a stand-in, and another term.
  bool must_stay(std::size_t index) const {
    static const Regex kFixed(R"(\d|^[^\p{L}\s'’-]+$)");
    return kFixed.occurs_in(atoms_[index].fragment.text) ||
           std::ranges::any_of(sentence_.terms, [&](const TermUse& term) {
             return std::ranges::any_of(term.places_in(text_), [&](const TextRange& place) {
               return place.overlap(places_[index]) > 0;
             });
           });
  }

  bool is_clear(const AtomRun& run, const TermUse& term) const {
    constexpr float kLeastShare = 0.25F;
    return share(run.begin, term) >= kLeastShare && has_letter(atoms_[run.begin].fragment.text);
  }

  const Sentence& sentence_;
  std::vector<Atom> atoms_;
  std::vector<TextRange> places_;  // Of each atom in the text.
  std::string text_;
};

// One translation that lacks a term, and what might take its place.
struct Contest {
  const Sentence* sentence;
  ScoredText* plain;
  ScoredText steered;
  std::string replaced;
  bool steered_is_sound = false;
};

// A steered term starts with a space, so a model cannot write "l'eau", and tries the next best.
void mend_elisions(const SentenceModel::Source& source, std::string& translation) {
  static const Regex kBroken(
      R"((?i)(?<![\w'’])(?|([ld])|([cdjlmnst]|qu|[dnas][aeu]?ll|un)['’]) (?=[aeiouyhàâéèêëîïôœùû]))");
  const std::string& language = source.reading->languages.tgt;
  if (is_same_language(language, "fr") || is_same_language(language, "it") ||
      is_same_language(language, "ca"))
    kBroken.replace_all(translation, "$1'");
}

std::vector<Contest> contests_with_steered_searches(std::span<Sentence* const> sentences,
                                                    SentenceModel& model) {
  std::vector<SentenceModel::Source> sources;
  for (const Sentence* sentence : sentences) {
    Tokens& terms = sources.emplace_back(sentence->request).terms;
    for (const TermUse& term : sentence->terms) {
      if (std::ranges::count(terms, term.target) == 0) terms.push_back(term.target);
    }
  }
  std::vector<Ranked> steered(sources.size());
  model.translate(sources, [&](std::size_t index, Ranked found) {
    for (ScoredText& each : found) mend_elisions(sources[index], each.text);
    steered[index] = std::move(found);
  });

  std::vector<Contest> contests;
  for (std::size_t index = 0; index < sentences.size(); ++index) {
    Ranked& plain = sentences[index]->translations;
    for (std::size_t rank = 0; rank < plain.size(); ++rank) {
      if (missing_terms(*sentences[index], plain[rank].text).empty()) continue;
      contests.push_back({sentences[index], &plain[rank],
                          steered[index][std::min(rank, steered[index].size() - 1)]});
    }
  }
  return contests;
}

// A steered translation is sound if it has the terms in their places, and neither adds much nor
// leaves much out.
void align_candidates(std::span<Contest> contests, SentenceModel& model) {
  constexpr std::int64_t kLeeway = 2;
  std::vector<Draft> drafts;
  std::vector<SentenceModel::Bitext> pairs;
  for (const auto& [sentence, plain, steered, replaced, is_sound] : contests) {
    for (const std::string* text : {&std::as_const(plain->text), &steered.text}) {
      pairs.push_back({drafts.emplace_back(*sentence->source, sentence->range, *text).words(),
                       sentence->request.reading});
    }
  }
  const std::vector<SentenceModel::Attention> attention = model.align(pairs);
  std::size_t next = 0;
  for (Contest& contest : contests) {
    const Sentence& sentence = *contest.sentence;
    const Aligned plain(sentence, drafts[next], attention[next]);
    const Aligned steered(sentence, drafts[next + 1], attention[next + 1]);
    next += 2;
    const std::vector<const TermUse*> missing = missing_terms(sentence, contest.plain->text);
    contest.replaced = plain.with(missing);
    const std::int64_t fewest_words = count_words(contest.replaced) - kLeeway;
    std::int64_t most_words = count_words(contest.replaced) + kLeeway;
    for (const TermUse* term : missing_terms(sentence, contest.replaced))
      most_words += count_words(term->target);
    const std::int64_t words = count_words(contest.steered.text);
    contest.steered_is_sound =
        !contest.steered.is_cut() && words >= fewest_words && words <= most_words &&
        std::ranges::all_of(missing,
                            [&](const TermUse* term) { return steered.has_in_place(*term); });
  }
}

}  // namespace

bool misses_a_term(const Sentence& sentence) {
  return !sentence.terms.empty() &&
         std::ranges::any_of(sentence.translations, [&](const ScoredText& each) {
           return !missing_terms(sentence, each.text).empty();
         });
}

void fit_terms(std::span<Sentence* const> sentences, SentenceModel& model) {
  if (sentences.empty()) return;
  std::vector<Contest> contests = contests_with_steered_searches(sentences, model);
  align_candidates(contests, model);

  std::vector<SentenceModel::Bitext> pairs;
  for (const Contest& contest : contests) {
    const SentenceModel::Source& request = contest.sentence->request;
    for (const std::string* text : {&contest.steered.text, &contest.replaced})
      pairs.push_back({{{request.text}, {*text}}, request.reading});
  }
  const std::vector<double> scores = model.score(pairs);
  for (std::size_t index = 0; index < contests.size(); ++index) {
    auto& [sentence, plain, steered, replaced, steered_is_sound] = contests[index];
    const auto merit = [&](const std::string& text, double score) {
      return std::pair(-std::ssize(missing_terms(*sentence, text)), score);
    };
    if (steered_is_sound &&
        merit(steered.text, scores[2 * index]) > merit(replaced, scores[2 * index + 1])) {
      *plain = std::move(steered);
    } else {
      plain->text = std::move(replaced);
    }
    for (const TermUse* term : missing_terms(*sentence, plain->text)) {
      const Notice notice{
          Notice::Kind::missed_term,
          fmt::format("no place was found for the term '{}'", excerpt(term->target))};
      if (std::ranges::count(plain->notices, notice) == 0) plain->notices.push_back(notice);
    }
  }
}

}  // namespace onmt
