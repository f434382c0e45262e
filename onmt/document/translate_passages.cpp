#include "onmt/document/translate_passages.h"

#include <utility>

#include "onmt/document/draft.h"
#include "onmt/document/sentences.h"
#include "onmt/document/unicode.h"

namespace onmt {
namespace {

struct Sentence {
  const PlainText* source;
  TextRange range;
  SentenceModel::Source request;
  bool is_copied = false;
  std::vector<TermUse> terms;
  std::vector<ScoredText> translations;

  const ScoredText& translation(std::size_t rank) const {
    return translations[rank < translations.size() ? rank : 0];
  }
};

std::vector<TextRange> sentence_ranges(const PlainText& source, const Treatment& treatment,
                                       const SentenceModel& model) {
  std::vector<TextRange> sentences;
  std::vector<std::size_t> ends = source.separators;
  ends.push_back(source.text.size());
  std::size_t begin = 0;
  for (const std::size_t end : ends) {
    const TextRange stretch = trimmed(source.text, {std::exchange(begin, end), end});
    if (!treatment.splits_sentences) {
      if (!stretch.empty()) sentences.push_back(stretch);
      continue;
    }
    for (const TextRange& sentence : split_sentences(stretch.of(source.text))) {
      std::ranges::copy(cut_to_fit(source.text, sentence.shifted(stretch.begin),
                                   [&](std::string_view text) { return model.fits(text); }),
                        std::back_inserter(sentences));
    }
  }
  return sentences;
}

Sentence make_sentence(const PlainText& source, TextRange range, const Treatment& treatment) {
  Sentence sentence{&source, range, {range.of(source.text)}};
  std::string own_words(sentence.request.text);
  bool has_stand_in = false;
  for (auto each = std::ranges::lower_bound(source.substitutes, range.begin, {},
                                            [](const Substitute& s) { return s.range.begin; });
       each != source.substitutes.end() && each->range.begin < range.end; ++each) {
    has_stand_in = true;
    const std::size_t size = each->range.overlap(range);
    own_words.replace(each->range.begin - range.begin, size, size, '\x01');
  }
  // A model would invent words for "42" or "%s:".
  sentence.is_copied = (treatment.splits_sentences || has_stand_in) && !has_letter(own_words);
  if (treatment.glossary) sentence.terms = treatment.glossary->find(own_words);
  return sentence;
}

// Translates the sentences that `wants` picks.
void run_model(std::vector<Sentence>& sentences, SentenceModel& model,
               const std::function<bool(const Sentence&)>& wants) {
  std::vector<Sentence*> picked;
  std::vector<SentenceModel::Source> sources;
  for (Sentence& sentence : sentences) {
    if (sentence.is_copied || !wants(sentence)) continue;
    picked.push_back(&sentence);
    sources.push_back(sentence.request);
  }
  if (picked.empty()) return;
  std::vector<std::vector<ScoredText>> results = model.translate(sources);
  for (std::size_t index = 0; index < picked.size(); ++index)
    picked[index]->translations = std::move(results[index]);
}

// Most terms come out right unaided. So only the other sentences pay for a steered search.
void translate_sentences(std::vector<Sentence>& sentences, SentenceModel& model) {
  run_model(sentences, model, [](const Sentence&) { return true; });
  for (Sentence& sentence : sentences) {
    if (sentence.is_copied) sentence.translations = {{std::string(sentence.request.text)}};
    const auto is_missed = [&](const TermUse& term) {
      return std::ranges::any_of(sentence.translations, [&](const ScoredText& each) {
        return !term.is_met_in(each.text);
      });
    };
    if (std::ranges::none_of(sentence.terms, is_missed)) continue;
    for (const TermUse& term : sentence.terms) {
      if (std::ranges::count(sentence.request.terms, term.target) == 0)
        sentence.request.terms.push_back(term.target);
    }
  }
  run_model(sentences, model, [](const Sentence& each) { return !each.request.terms.empty(); });
}

// The atoms of each sentence's translation of this rank.
std::vector<std::vector<Atom>> finish_sentences(const std::vector<Sentence>& sentences,
                                                std::size_t rank, SentenceModel& model) {
  std::vector<Draft> drafts;
  std::vector<Sided<SentenceModel::Worded>> pairs;
  const auto is_aligned = [&](std::size_t index) {
    return drafts[index].needs_attention() &&
           sentences[index].translation(rank).text != sentences[index].request.text;
  };
  for (const Sentence& sentence : sentences) {
    drafts.emplace_back(*sentence.source, sentence.range, sentence.terms,
                        sentence.translation(rank).text);
    if (is_aligned(drafts.size() - 1)) pairs.push_back(drafts.back().words());
  }
  const std::vector<SentenceModel::Attention> attention =
      pairs.empty() ? std::vector<SentenceModel::Attention>() : model.align(pairs);
  std::vector<std::vector<Atom>> atoms;
  atoms.reserve(drafts.size());
  auto next = attention.begin();
  for (std::size_t index = 0; index < drafts.size(); ++index)
    atoms.push_back(drafts[index].atoms(is_aligned(index) ? *next++ : SentenceModel::Attention()));
  return atoms;
}

// Copies the white space around sentences, split wherever a mark was.
void copy_gap(const PlainText& source, TextRange gap, std::vector<Atom>& atoms) {
  while (!gap.empty()) {
    const auto next = std::ranges::upper_bound(source.boundaries, gap.begin);
    const TextRange part{gap.begin,
                         next == source.boundaries.end() ? gap.end : std::min(*next, gap.end)};
    atoms.push_back({Fragment::of_text(std::string(part.of(source.text))), {{part}}, part});
    gap.begin = part.end;
  }
}

// Between two sentences, the target's script decides on a space. Line breaks and the like stay.
void join_sentences(const PlainText& source, const Sentence& before, const Sentence& after,
                    std::size_t rank, std::vector<Atom>& atoms) {
  const TextRange gap{before.range.end, after.range.begin};
  const auto ends_unspaced = [](std::string_view text) {
    return is_written_without_spaces(last_character(text));
  };
  const bool was_spaced = !ends_unspaced(before.request.text);
  const bool is_spaced = !ends_unspaced(before.translation(rank).text);
  if (was_spaced && !is_spaced &&
      gap.of(source.text).find_first_not_of(' ') == std::string_view::npos)
    return;
  const bool was_changed = before.translation(rank).text != before.request.text;
  if (gap.empty() && is_spaced && was_changed &&
      !std::ranges::binary_search(source.separators, gap.begin)) {
    atoms.push_back({Fragment::of_text(" "), {}, gap});
  }
  copy_gap(source, gap, atoms);
}

TranslatedPassage assemble(const PlainText& source, std::span<const Sentence> sentences,
                           std::span<std::vector<Atom>> finished, std::size_t rank) {
  TranslatedPassage result;
  std::vector<Atom> atoms;
  const std::size_t size = source.text.size();
  copy_gap(source, {0, sentences.empty() ? size : sentences.front().range.begin}, atoms);
  for (std::size_t index = 0; index < sentences.size(); ++index) {
    if (index > 0) join_sentences(source, sentences[index - 1], sentences[index], rank, atoms);
    std::ranges::move(finished[index], std::back_inserter(atoms));
    const ScoredText& translation = sentences[index].translation(rank);
    result.score += translation.score / static_cast<float>(sentences.size());
    result.cut |= translation.cut;
  }
  copy_gap(source, {sentences.empty() ? size : sentences.back().range.end, size}, atoms);
  result.fragments = place_marks(source, atoms);
  return result;
}

}  // namespace

std::vector<std::vector<TranslatedPassage>> translate_passages(
    std::span<const SourcePassage* const> passages, const Treatment& treatment,
    SentenceModel& model, int n_best) {
  std::vector<PlainText> sources;
  sources.reserve(passages.size());  // Sentences point into it.
  std::vector<Sentence> sentences;
  std::vector<std::size_t> starts{0};  // Of each passage's sentences.
  for (const SourcePassage* passage : passages) {
    const PlainText& source = sources.emplace_back(passage->fragments, treatment.protection);
    for (const TextRange& range : sentence_ranges(source, treatment, model)) {
      Sentence& sentence = sentences.emplace_back(make_sentence(source, range, treatment));
      sentence.request.at = passage->at;
      sentence.request.key = passage->at.line + (static_cast<std::int64_t>(range.begin) << 32);
    }
    starts.push_back(sentences.size());
  }
  translate_sentences(sentences, model);

  std::vector<std::vector<TranslatedPassage>> results(passages.size());
  for (std::size_t rank = 0; std::cmp_less(rank, n_best); ++rank) {
    std::vector<std::vector<Atom>> finished = finish_sentences(sentences, rank, model);
    for (std::size_t index = 0; index < passages.size(); ++index) {
      const std::size_t count = starts[index + 1] - starts[index];
      const auto own = std::span(sentences).subspan(starts[index], count);
      const auto has_rank = [&](const Sentence& each) { return rank < each.translations.size(); };
      if (rank > 0 && std::ranges::none_of(own, has_rank)) continue;
      const bool is_unchanged = std::ranges::all_of(own, [&](const Sentence& each) {
        return each.translation(rank).text == each.request.text && each.terms.empty();
      });
      results[index].push_back(
          assemble(sources[index], own, std::span(finished).subspan(starts[index], count), rank));
      if (is_unchanged) results[index].back().fragments = passages[index]->fragments;
    }
  }
  return results;
}

}  // namespace onmt
