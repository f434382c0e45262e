#include "onmt/checkpoint/trained_tags.h"

#include <fmt/format.h>

#include "onmt/base/log.h"
#include "onmt/text/tags.h"

namespace onmt {
namespace {

Tokens tags_of(Steps steps, Side side) {
  std::erase(steps.transforms, TransformKind::tokenmask);
  return steps.specials(side);
}

bool is_among(const Tokens& tags, const std::string& tag) {
  return std::ranges::find(tags, tag) != tags.end();
}

}  // namespace

std::vector<CorpusOptions> trained_corpora(const SavedModel& saved) {
  const auto stored = saved.options.find("data");
  if (stored == saved.options.end()) return {};
  DataOptions data;
  OptionSet declared;
  data.describe(declared);
  declared.assign({*stored}, saved.path);
  return data.corpora;
}

Tokens trained_tags(const SavedModel& saved, Side side) {
  Tokens tags = tags_of(saved.text.steps, side);
  for (CorpusOptions& corpus : trained_corpora(saved)) {
    if (corpus.inherits_transforms) corpus.steps.transforms = saved.text.steps.transforms;
    std::ranges::move(tags_of(corpus.steps, side), std::back_inserter(tags));
  }
  return tags;
}

Tokens unreadable_tags(const Steps& steps, Side side, const Vocabulary& vocabulary) {
  // What is added before the subword transform is cut like any other text.
  Steps later = steps;
  if (const auto cut = std::ranges::find_if(later.transforms, is_subword);
      cut != later.transforms.end()) {
    later.transforms.erase(later.transforms.begin(), cut);
  }
  Tokens tags = tags_of(later, side);
  std::erase_if(tags, [&](const std::string& tag) { return vocabulary.find(tag).has_value(); });
  return tags;
}

void require_known_tags(const SavedModel& saved, const Steps& steps) {
  for (const Side side : kSides) {
    const Tokens asked = tags_of(steps, side);
    const bool adds_tags = steps.has(TransformKind::prefix) || steps.has(TransformKind::suffix);
    if (!adds_tags) continue;
    const Vocabulary& vocabulary = saved.text.vocabularies[side];
    const Tokens trained = trained_tags(saved, side);
    if (asked.empty() && !trained.empty()) {
      log::warning("{}: no {} tag is given, though it was trained with {}", saved.path,
                   side_name(side), list_tags(trained, ""));
    }
    const Tokens unreadable = unreadable_tags(steps, side, vocabulary);
    for (const std::string& tag : asked) {
      Tokens known = tags_like(tag, vocabulary);
      // A target may be given any words to start with.
      if (side == Side::src || !known.empty())
        known.insert(known.end(), trained.begin(), trained.end());
      if (is_among(known, tag) || is_among(trained, tag)) continue;
      if (known.empty() && !is_among(unreadable, tag)) continue;

      const std::string problem =
          fmt::format("it was not trained with the {} tag '{}'; {}", side_name(side), tag,
                      known.empty() ? "it has no such tags" : "it has " + list_tags(known, tag));
      if (!vocabulary.find(tag)) throw InputError({saved.path}, problem);
      log::warning("{}: {}", saved.path, problem);
    }
  }
}

}  // namespace onmt
