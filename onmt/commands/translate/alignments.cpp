#include "onmt/commands/translate/alignments.h"

#include <fmt/format.h>

#include <set>

#include "onmt/document/translate_texts.h"

namespace onmt {
namespace {

using Links = std::set<std::pair<int, int>>;

// Each target token with the source token that it attends to most.
std::vector<Links> link_tokens(const Batch& pairs, const EngineSentences& sentences) {
  const std::vector<std::vector<float>> weights = sentences.run_forced(JobKind::align, pairs);
  std::vector<Links> all(pairs.size());
  for (std::size_t index = 0; index < pairs.size(); ++index) {
    const std::size_t width = pairs[index].src.size();
    for (int target = 0; target < std::ssize(pairs[index].tgt); ++target) {
      const auto row = std::span(weights[index]).subspan(target * width, width);
      all[index].emplace(std::ranges::max_element(row) - row.begin(), target);
    }
  }
  return all;
}

}  // namespace

void add_alignments(std::span<Segment> window, const OutputOptions& options,
                    EngineSentences& sentences, const std::string& name) {
  std::vector<Segment*> owners;
  std::vector<Sided<std::string_view>> texts;
  Batch tokens;
  for (Segment& segment : window) {
    for (const ScoredText& each : segment.translations) {
      if (each.sentences.empty()) continue;
      const Decoded& decoded = *each.sentences.front();
      owners.push_back(&segment);
      texts.push_back({segment.text.src, options.gold_align ? segment.text.tgt : each.text});
      tokens.push_back({decoded.source.ids,
                        options.gold_align ? segment.pair.tgt.ids : decoded.hypothesis.tokens});
    }
  }
  std::vector<Links> all;
  if (options.align_words) {
    for (const std::vector<WordLink>& links : link_words(texts, sentences)) {
      all.emplace_back();
      for (const WordLink& link : links) all.back().emplace(link.source, link.target);
    }
  } else {
    try {
      all = link_tokens(tokens, sentences);
    } catch (const DoesNotFit& failure) {
      throw does_not_fit({name, owners[failure.index]->line}, tokens[failure.index].src.size());
    }
  }
  for (std::size_t index = 0; index < all.size(); ++index) {
    Tokens written;
    for (const auto& [source, target] : all[index])
      written.push_back(fmt::format("{}-{}", source, target));
    owners[index]->alignments.push_back(join(written));
  }
}

}  // namespace onmt
