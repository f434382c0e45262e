#include "onmt/document/translate_passages.h"

#include <fmt/format.h>

#include <deque>
#include <utility>

#include "onmt/document/assembly.h"
#include "onmt/document/checks.h"
#include "onmt/document/draft.h"
#include "onmt/document/icu_message.h"
#include "onmt/document/sentences.h"
#include "onmt/document/terms.h"
#include "onmt/options/yaml.h"
#include "onmt/text/unicode.h"

namespace onmt {
namespace {

std::vector<TextRange> sentence_ranges(const PlainText& source, const Treatment& treatment,
                                       const SentenceModel& model) {
  if (!treatment.splits_sentences && !treatment.guards && source.boundaries.empty() &&
      source.substitutes.empty())
    return {{0, source.text.size()}};
  std::vector<std::size_t> ends = source.separators;
  if (treatment.splits_sentences || treatment.guards) {
    std::ranges::copy(cell_ends(source.text), std::back_inserter(ends));
    std::ranges::sort(ends);
  }
  ends.push_back(source.text.size());
  const TextUnit unit = treatment.splits_sentences ? TextUnit::sentence : TextUnit::paragraph;
  const auto fits = [&](std::string_view text) {
    return !(treatment.splits_sentences || treatment.guards) || model.fits(text, unit);
  };
  std::vector<TextRange> sentences;
  std::size_t begin = 0;
  for (const std::size_t end : ends) {
    const TextRange stretch = trimmed(source.text, {std::exchange(begin, end), end});
    if (stretch.empty()) continue;
    for (const TextRange& part : treatment.splits_sentences
                                     ? split_sentences(stretch.of(source.text))
                                     : std::vector{TextRange{0, stretch.size()}}) {
      TextRange sentence = part.shifted(stretch.begin);
      if (treatment.guards) sentence = without_frame(source.text, sentence);
      std::ranges::copy(cut_to_fit(source.text, sentence, fits), std::back_inserter(sentences));
    }
  }
  return sentences;
}

// The sentence, with control characters in the place of its stand-ins. Names stay.
std::string own_words(const Sentence& sentence) {
  const TextRange& range = sentence.range;
  const std::vector<Substitute>& all = sentence.source->substitutes;
  std::string words(sentence.request.text);
  for (auto each = std::ranges::lower_bound(all, range.begin, {},
                                            [](const Substitute& s) { return s.range.begin; });
       each != all.end() && each->range.begin < range.end; ++each) {
    const std::size_t size = each->plain_name.empty() ? each->range.overlap(range) : 0;
    words.replace(each->range.begin - range.begin, size, size, '\x01');
  }
  return words;
}

// A model would invent words for "42", "%s:", "A-100" or a column's "A".
bool has_word(std::string_view own_words) {
  static const Regex kWord(R"((?:[A-Z]+-?\d[\w-]*+|^[A-Z]$)(*SKIP)(*FAIL)|\p{L})");
  return kWord.occurs_in(own_words);
}

// One passage, from its sentences to its translations.
class PassageWork {
 public:
  PassageWork(const PassageTask& task, const SentenceModel& model)
      : passage_(*task.passage),
        treatment_(*task.treatment),
        source_(passage_.fragments, *treatment_.protection, passage_.placeholders,
                treatment_.guards ? &model : nullptr),
        is_left_alone_(treatment_.guards && IcuMessage::is_in(passage_.fragments)) {
    for (const TextRange& range : sentence_ranges(source_, treatment_, model)) {
      const std::int64_t key =
          treatment_.first_key + passage_.at.line +
          (sentences.empty() ? 0 : static_cast<std::int64_t>(range.begin) << 32);
      Sentence& sentence = sentences.emplace_back(Sentence{
          &source_,
          range,
          {range.of(source_.text), &treatment_.reading, passage_.at, key, {}, treatment_.prefix}});
      const std::string words = own_words(sentence);
      const bool may_copy =
          treatment_.splits_sentences || treatment_.guards || words != sentence.request.text;
      sentence.is_copied = is_left_alone_ || (may_copy && !has_word(words));
      if (sentence.is_copied) {
        sentence.translations = {{std::string(sentence.request.text)}};
        continue;
      }
      if (treatment_.glossary != nullptr) sentence.terms = treatment_.glossary->find(words);
      if (treatment_.memory != nullptr)
        sentence.translations = treatment_.memory->recall(sentence.request);
      if (sentence.translations.empty()) ++waiting;
    }
  }
  PassageWork(const PassageWork&) = delete;
  PassageWork& operator=(const PassageWork&) = delete;

  // Once the translations are final. Adds the pairs whose attention `finish` needs.
  void draft(std::vector<SentenceModel::Bitext>& pairs) {
    ranks_ = 1;
    for (const Sentence& sentence : sentences)
      ranks_ = std::max(ranks_, sentence.translations.size());
    drafts_.clear();
    for (std::size_t rank = 0; rank < ranks_; ++rank) {
      for (const Sentence& sentence : sentences) {
        const std::string& text = sentence.translation(rank).text;
        Draft own(source_, sentence.range, text, sentence.terms);
        std::optional<std::size_t> pair;
        if (own.needs_attention() && text != sentence.request.text) {
          pair = pairs.size();
          pairs.push_back({own.words(), &treatment_.reading});
        }
        drafts_.emplace_back(std::move(own), pair);
      }
    }
  }

  std::vector<TranslatedPassage> finish(std::span<const SentenceModel::Attention> attention) const {
    std::vector<TranslatedPassage> results(ranks_);
    auto next = drafts_.begin();
    for (std::size_t rank = 0; rank < ranks_; ++rank) {
      std::vector<std::vector<Atom>> atoms;
      bool is_unchanged = true;
      for (const Sentence& sentence : sentences) {
        const auto& [draft, pair] = *next++;
        atoms.push_back(draft.atoms(pair ? attention[*pair] : SentenceModel::Attention()));
        add_details(sentence, sentence.translation(rank), draft, results[rank].details);
        is_unchanged &= sentence.translation(rank).text == sentence.request.text;
      }
      results[rank].fragments =
          is_unchanged ? passage_.fragments : assemble(source_, sentences, atoms, rank);
    }
    return results;
  }

  std::vector<Sentence> sentences;
  std::size_t waiting = 0;  // Sentences that the model has still to translate.

 private:
  Notices notices_of(const Sentence& sentence, const ScoredText& translation,
                     const Draft& draft) const {
    if (sentence.is_copied) {
      static const Regex kProse(R"(\p{L}{2} \p{L}{2}|\p{Lo}{5})");
      const auto is_prose = [&](const Substitute& each) {
        return each.range.overlap(sentence.range) > 0 && each.fragment.is_text() &&
               kProse.occurs_in(each.fragment.text);
      };
      if (is_left_alone_)
        return {{Notice::Kind::unchanged,
                 "this ICU message is malformed or too intricate, so it is copied"}};
      if (!treatment_.guards || std::ranges::none_of(source_.substitutes, is_prose)) return {};
      return {{Notice::Kind::unchanged, "the model cannot read this text, so it is copied"}};
    }
    const std::string words = own_words(sentence);
    Notices notices = translation.notices;
    std::ranges::move(
        treatment_.reading.unit == TextUnit::article
            ? check_summary(words, translation.text)
            : check_translation(
                  translation.text == sentence.request.text ? translation.text : words,
                  translation.text, treatment_.reading.languages.tgt),
        std::back_inserter(notices));
    for (const std::string& name : draft.doubtful_names()) {
      notices.push_back(
          {Notice::Kind::lost_span,
           fmt::format("if '{}' is a name, the translation lacks it", excerpt(name))});
    }
    return notices;
  }

  void add_details(const Sentence& sentence, const ScoredText& translation, const Draft& draft,
                   ScoredText& all) const {
    all.score += translation.score / static_cast<float>(sentences.size());
    std::ranges::copy(translation.sentences, std::back_inserter(all.sentences));
    for (Notice& notice : notices_of(sentence, translation, draft)) {
      notice.line = passage_.at.line;
      // A text in the wrong language would have one for each sentence.
      if (all.notices.empty() || all.notices.back() != notice)
        all.notices.push_back(std::move(notice));
    }
  }

  const SourcePassage& passage_;
  const Treatment& treatment_;
  PlainText source_;
  bool is_left_alone_;
  std::size_t ranks_ = 1;
  // For each rank and sentence, with the number of its pair if it has one.
  std::vector<std::pair<Draft, std::optional<std::size_t>>> drafts_;
};

}  // namespace

// Most passages are done once the model has translated them. The others need it again, for their
// terms or their alignment, and wait so that they can share those batches too.
void translate_passages(
    std::span<const PassageTask> tasks, SentenceModel& model,
    const std::function<void(std::size_t, std::vector<TranslatedPassage>)>& on_end) {
  std::deque<PassageWork> works;
  std::vector<std::size_t> unfinished;
  const auto finish_if_done = [&](std::size_t index) {
    PassageWork& work = works[index];
    if (work.waiting > 0) return;
    std::vector<SentenceModel::Bitext> pairs;
    work.draft(pairs);
    if (!pairs.empty() || std::ranges::any_of(work.sentences, misses_a_term))
      return unfinished.push_back(index);
    on_end(index, work.finish({}));
  };

  std::vector<SentenceModel::Source> sources;
  std::vector<std::pair<std::size_t, Sentence*>> owners;
  for (std::size_t index = 0; index < tasks.size(); ++index) {
    for (Sentence& sentence : works.emplace_back(tasks[index], model).sentences) {
      if (!sentence.translations.empty()) continue;
      sources.push_back(sentence.request);
      owners.emplace_back(index, &sentence);
    }
    finish_if_done(index);
  }
  model.translate(sources, [&](std::size_t source, Ranked translations) {
    const auto [index, sentence] = owners[source];
    if (TranslationMemory* memory = tasks[index].treatment->memory)
      memory->add(sentence->request, translations.front());
    sentence->translations = std::move(translations);
    --works[index].waiting;
    finish_if_done(index);
  });

  std::vector<Sentence*> lacking;
  for (const std::size_t index : unfinished) {
    for (Sentence& sentence : works[index].sentences) {
      if (misses_a_term(sentence)) lacking.push_back(&sentence);
    }
  }
  fit_terms(lacking, model);
  std::vector<SentenceModel::Bitext> pairs;
  for (const std::size_t index : unfinished) works[index].draft(pairs);
  const auto attention =
      pairs.empty() ? std::vector<SentenceModel::Attention>() : model.align(pairs);
  for (const std::size_t index : unfinished) on_end(index, works[index].finish(attention));
}

}  // namespace onmt
