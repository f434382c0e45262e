#include "onmt/translate/direction.h"

#include <random>

#include "onmt/base/log.h"
#include "onmt/base/random.h"
#include "onmt/text/languages.h"

namespace onmt {

Direction::Direction(std::shared_ptr<const TextCodec> codec, const SearchOptions& search,
                     const SpecialIds& special_ids, bool with_attention,
                     const Sided<std::string>& named)
    : codec_(std::move(codec)),
      seed_(search.seed >= 0 || !search.samples() ? search.seed : std::random_device()() >> 1),
      n_best_(search.n_best) {
  for (const Side side : kSides)
    languages_[side] = named[side].empty() ? codec_->languages()[side] : language_tag(named[side]);
  const Vocabulary& vocabulary = codec_->vocabularies().tgt;
  TokenIds may_repeat;
  for (const std::string& token : search.ignore_when_blocking) {
    if (const auto id = vocabulary.find(token)) {
      may_repeat.push_back(*id);
    } else {
      log::warn_once(fmt::format("ignore_when_blocking: '{}' is not in the vocabulary", token));
    }
  }
  SearchRules rules(search, special_ids, vocabulary.size(), may_repeat);
  if (search.refills_beam() && codec_->bans_keep_share()) {
    rules.ban(codec_->banned());
  } else {
    rules.removed = codec_->banned();
  }
  rules.unscored_steps = std::ssize(codec_->forced_start());
  rules.forces_end = codec_->forces_end();
  rules.records_attention |= with_attention;
  if (rules.records_attention && codec_->is_language_model()) {
    throw InputError(
        "a language model has no attention to its source for coverage_penalty, replace_unk, "
        "attn_debug or attn_maps; report_align gives its alignment");
  }
  rules_ = std::make_shared<const SearchRules>(std::move(rules));
}

Request Direction::request(TokenIds source, std::int64_t line, std::optional<TokenIds> prefix,
                           bool is_guarded) const {
  Request request{std::move(source), std::move(prefix).value_or(codec_->forced_start()),
                  derive_key(seed_, line)};
  if (!codec_->is_language_model()) return request;
  const Pipeline& pipeline = codec_->pipeline();
  request.prompt_size = std::min(pipeline.prompt_size(Side::src), std::ssize(request.source) - 1);
  request.shared_size = std::min(std::ssize(pipeline.prefix(Side::src)), request.prompt_size);
  if (is_guarded) request.guard.emplace(codec_, request.source);
  return request;
}

void Direction::rerank_with(std::shared_ptr<const Judge> judge) {
  auto rules = std::make_shared<SearchRules>(*rules_);
  if (rules->options.beam_size == 1)
    throw InputError(
        "rerank_model needs translations to choose among; give their number as beam_size");
  rules->options.n_best = rules->options.beam_size;
  rules_ = std::move(rules);
  reranker_ = std::move(judge);
}

// Hypotheses with and without each term share the beam, so it must be wider.
Direction Direction::steerable() const {
  constexpr int kNarrowestBeam = 6;
  auto rules = std::make_shared<SearchRules>(*rules_);
  SearchOptions& search = rules->options;
  search.beam_size = std::max(search.beam_size, kNarrowestBeam);
  search.random_sampling_topk = 0;
  search.random_sampling_topp = 0;
  search.random_sampling_epsilon = 0;
  Direction changed = *this;
  changed.rules_ = std::move(rules);
  return changed;
}

std::shared_ptr<const SearchRules> Direction::rules_for_the_best() const {
  const SearchOptions& search = rules_->options;
  // Transformers' rule stops at the same step whatever n_best is.
  const bool stops_later = search.n_best > 1 && !search.refills_beam();
  if (reranker_ || search.samples() || (!stops_later && search.narrow_beam_size == 0))
    return nullptr;
  auto rules = std::make_shared<SearchRules>(*rules_);
  rules->options.n_best = 1;
  if (search.narrow_beam_size > 0) rules->options.beam_size = search.narrow_beam_size;
  return rules;
}

}  // namespace onmt
