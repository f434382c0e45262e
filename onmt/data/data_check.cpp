#include "onmt/data/data_check.h"

#include <algorithm>

#include "onmt/base/log.h"
#include "onmt/data/permutation.h"
#include "onmt/data/quality/suspicions.h"
#include "onmt/options/yaml.h"
#include "onmt/text/sentencepiece.h"
#include "onmt/text/tags.h"

namespace onmt {
namespace {

constexpr std::int64_t kSamplePairs = 2000;
constexpr double kSuspectRate = 0.05;
constexpr double kAbsurdRate = 0.5;

double share(std::int64_t part, std::int64_t whole) {
  return static_cast<double>(part) / static_cast<double>(std::max<std::int64_t>(whole, 1));
}

struct SideSample {
  std::int64_t tokens = 0;
  std::int64_t unknown = 0;
  std::int64_t unknown_to_other_side = 0;
  std::int64_t marked_lines = 0;

  double rate() const { return share(unknown, tokens); }
  bool suits_other_side() const { return unknown_to_other_side * 2 < unknown; }
};

struct Sample {
  std::int64_t pairs = 0;
  std::int64_t dropped = 0;
  Sided<SideSample> sides;
};

Sample take_sample(const Corpus& corpus, const Pipeline& pipeline, const TextModel& text) {
  Sample sample{.pairs = std::min(corpus.size(), kSamplePairs)};
  for (std::int64_t i = 0; i < sample.pairs; ++i) {
    const RawPair raw = corpus.read(shuffled(i, corpus.size(), 0));
    Example example{pipeline.split(raw.text.src), pipeline.split(raw.text.tgt)};
    RandomStream random(derive_key(0, i));
    if (raw.fault || !pipeline.apply(example, random).keeps()) {
      ++sample.dropped;
      continue;
    }
    for (const Side side : kSides) {
      const auto count_unknown = [&](const Vocabulary& vocabulary) {
        return std::ranges::count(pipeline.to_ids(example[side], side, vocabulary),
                                  vocabulary.unknown());
      };
      SideSample& own = sample.sides[side];
      own.tokens += std::ssize(example[side]);
      own.unknown += count_unknown(text.vocabularies[side]);
      own.unknown_to_other_side +=
          count_unknown(text.vocabularies[side == Side::src ? Side::tgt : Side::src]);
      if (has_subword_marks(raw.text[side])) ++own.marked_lines;
    }
  }
  return sample;
}

struct Diagnosis {
  std::string cause;
  bool may_be_meant = false;
};

Diagnosis diagnose(const Sample& sample, Side side, const Steps& steps, const TextModel& text,
                   const VocabularyOptions& options, bool inherited) {
  const std::string remedy = "; to add them, set update_vocab and name new vocabulary files";
  if (steps.has(TransformKind::pretrained)) {
    return {"the pretrained model does not know this text's characters" + remedy, true};
  }
  if (sample.sides.src.suits_other_side() && sample.sides.tgt.suits_other_side()) {
    return {"source and target seem to be swapped, in the corpus or in the vocabularies"};
  }
  const Vocabulary& vocabulary = text.vocabularies[side];
  const bool holds_subwords =
      std::ranges::count_if(vocabulary.tokens(), has_subword_marks) * 10 > vocabulary.size();
  if (holds_subwords && !steps.has_subwords() && sample.sides[side].marked_lines == 0) {
    return {"the vocabulary holds subwords, but this corpus lists no subword transform"};
  }
  if (inherited) return {"the model in train_from has not seen such text" + remedy};
  if (!holds_subwords && steps.has_subwords()) {
    return {"the vocabulary was built without the subword transform; build it again"};
  }
  if (vocabulary.size() >= options.file(side).size || options.file(side).min_frequency > 0) {
    return {"the limits on the vocabulary's size or on its counts may be too tight", true};
  }
  return {steps.has_subwords()
              ? "the vocabulary was probably built with another subword model; build it again"
              : "the vocabulary was probably built from other text, or from too few lines"};
}

void check_corpus(const Corpus& corpus, const Pipeline& pipeline, const TextModel& text,
                  const VocabularyOptions& options, bool inherited, bool trains) {
  const Sample sample = take_sample(corpus, pipeline, text);
  log::info(
      "Corpus {}, in a sample of {} pairs: {:.1f}% dropped; unknown tokens: {:.2f}% of the "
      "source, {:.2f}% of the target",
      corpus.name(), sample.pairs, 100 * share(sample.dropped, sample.pairs),
      100 * sample.sides.src.rate(), 100 * sample.sides.tgt.rate());
  for (const Side side : kSides) {
    const SideSample& own = sample.sides[side];
    const std::string file = corpus.location(0, side).file;
    if (corpus.steps().has_subwords() && own.marked_lines * 4 > sample.pairs) {
      log::warning(
          "{} seems to be cut into subwords already; if so, give corpus {} no subword "
          "transform",
          file, corpus.name());
    }
    if (own.rate() < kSuspectRate) continue;
    const Diagnosis diagnosis = diagnose(sample, side, corpus.steps(), text, options, inherited);
    const std::string message =
        fmt::format("{:.0f}% of the tokens are not in the {} vocabulary: {}", 100 * own.rate(),
                    side_name(side), diagnosis.cause);
    if (trains && own.rate() > kAbsurdRate && !diagnosis.may_be_meant) {
      throw InputError({file}, message);
    }
    log::warning("{}: {}", file, message);
  }
}

// What a subword model does not give back, as when it normalises, no translation can say.
void report_altered_targets(const Corpus& corpus, const Pipeline& pipeline) {
  constexpr std::size_t kLongestTried = 16 << 10;
  if (!corpus.steps().has_subwords()) return;
  const std::int64_t pairs = std::min(corpus.size(), kSamplePairs);
  std::int64_t altered = 0;
  std::string instance;
  for (std::int64_t i = 0; i < pairs; ++i) {
    const std::int64_t index = i * corpus.size() / pairs;
    const RawPair raw = corpus.read(index);
    if (raw.fault || raw.text.tgt.size() > kLongestTried) continue;
    Example example{{}, pipeline.split(raw.text.tgt)};
    RandomStream unused(0);
    pipeline.apply(example, unused);
    const Tokens before = split_words(raw.text.tgt);
    const Tokens after = split_words(pipeline.undo(std::move(example.tgt)));
    if (before == after || altered++ > 0) continue;
    const auto [written, returned] = std::ranges::mismatch(before, after);
    instance = fmt::format("{}: '{}' comes back from the subword model as '{}'",
                           corpus.location(index, Side::tgt).str(),
                           excerpt(written != before.end() ? *written : ""),
                           excerpt(returned != after.end() ? *returned : ""));
  }
  if (altered == 0) return;
  log::warning("{}; it alters {} of {} sampled targets, and translations will be written so",
               instance, altered, pairs);
}

// A tag that is added before the subword transform is cut like any other word.
void require_whole_tags(const Corpus& corpus, const Pipeline& pipeline) {
  const Steps& steps = corpus.steps();
  for (const auto& [kind, added] :
       {std::pair{TransformKind::prefix, steps.prefix}, {TransformKind::suffix, steps.suffix}}) {
    if (!steps.has(kind) || steps.follows_subwords(kind)) continue;
    for (const Side side : kSides) {
      for (const std::string& word : split_words(added[side])) {
        if (leading_tag(word) != word || !pipeline.subwords(side)) continue;
        const Tokens pieces = pipeline.subwords(side)->encode({word}, {});
        if (pieces.back().ends_with(word)) continue;
        throw InputError(fmt::format(
            "corpus '{}': its tag {} would be cut into {}; list {} after the subword transform",
            corpus.name(), word, join(pieces), transform_names().name_of(kind)));
      }
    }
  }
}

}  // namespace

bool has_subword_marks(std::string_view text) {
  // A tag may stand before the first piece.
  const bool has_spacer =
      text.starts_with(kSpacer) ||
      (!leading_tag(text).empty() && text.find(kSpacer) != std::string_view::npos);
  return has_spacer || text.ends_with("@@") || text.find("@@ ") != std::string_view::npos ||
         text.find("￭") != std::string_view::npos;
}

void check_data(const Dataset& dataset, const TextModel& text, bool inherited) {
  const DataOptions& options = dataset.options;
  PipelineFactory factory(text.subwords);
  for (const Corpus& corpus : dataset.training) {
    const Pipeline pipeline =
        factory.for_training(corpus.steps(), options.training_transform, &text.vocabularies);
    if (!inherited) require_whole_tags(corpus, pipeline);
    check_corpus(corpus, pipeline, text, options.vocabulary, inherited, true);
    Steps reversible = corpus.steps();
    std::erase(reversible.transforms, TransformKind::normalize);
    report_altered_targets(corpus, factory.for_inference(reversible));
  }
  for (const Corpus& corpus : dataset.validation) {
    check_corpus(corpus, factory.for_inference(corpus.steps()), text, options.vocabulary, inherited,
                 false);
  }
  warn_of_flaws(dataset);
}

}  // namespace onmt
