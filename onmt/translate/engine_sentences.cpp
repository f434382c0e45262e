// From sentences to the scheduler's jobs, and from their results to text.

#include "onmt/translate/engine_sentences.h"

#include <fmt/format.h>

#include "onmt/options/yaml.h"
#include "onmt/text/regex.h"
#include "onmt/text/tags.h"
#include "onmt/text/unicode.h"
#include "onmt/translate/judge/rerank.h"
#include "onmt/translate/unknown_tokens.h"

namespace onmt {

TooLarge does_not_fit(const Location& at, std::size_t tokens) {
  return {at, fmt::format("this text of {} tokens does not fit in memory even alone; raise "
                          "memory_limit, or lower beam_size, max_length or src_seq_length_trunc",
                          tokens)};
}

// One sentence's searches. If it has two, the second finds the translation that comes first.
struct EngineSentences::Work {
  Encoded source;
  Notices notices;
  std::vector<std::vector<Hypothesis>> found;
  std::size_t waiting = 0;
};

EngineSentences::EngineSentences(Scheduler& scheduler, Direction direction,
                                 const InputLimits& limits, Caller caller)
    : scheduler_(scheduler),
      direction_(std::move(direction)),
      limits_(limits),
      caller_(std::move(caller)),
      rules_for_the_best_(direction_.rules_for_the_best()) {}

SentenceModel::Reading EngineSentences::reading_of(std::string_view line) const {
  const TextCodec::Lead lead = codec().lead_of(line);
  Reading reading{
      .unit = lead.task != nullptr ? TextUnit::sentence : codec().unit(),
      .lead = std::string(line.substr(0, lead.size)),
      .languages = lead.task != nullptr ? lead.task->languages : direction_.languages()};
  // A model that has tags takes a misspelt one for none, and answers in a language of its own
  // choice.
  if (const std::string_view tag = leading_tag(line);
      lead.size == 0 && tag.size() > 2 && !codec().is_language_model()) {
    const auto [known, is_new] = tags_like_.try_emplace(std::string(1, tag.front()));
    if (is_new) known->second = tags_like(tag, codec().vocabularies().src);
    if (!known->second.empty()) {
      reading.notices.push_back(
          {Notice::Kind::bad_input, fmt::format("the model has no tag '{}'; it has {}",
                                                excerpt(tag), list_tags(known->second, tag))});
    }
  }
  if (!codec().tag_wanted().empty() && lead.size == 0 && reading.notices.empty() &&
      !is_invisible(line)) {
    reading.notices.push_back(
        {Notice::Kind::bad_input,
         fmt::format(
             "the text names no target language; give tgt_lang, or start it with a tag like {}",
             codec().tag_wanted())});
  }
  if (codec().lacks_a_task() && !is_invisible(line) && line.find(':') == std::string_view::npos) {
    reading.notices.push_back({Notice::Kind::bad_input,
                               "the text starts with no task, such as 'summarize:'; to translate, "
                               "give src_lang and tgt_lang"});
  }
  return reading;
}

// Models are trained on sentences, and drop parts of longer ones well before their positions run
// out. The translation needs room to be longer than its source.
bool EngineSentences::fits(std::string_view text, TextUnit unit) const {
  // The first T5, which is the one with tasks, learnt to stop after 114 tokens.
  const std::int64_t long_sentence = codec().has_tasks() ? 72 : 160;
  constexpr std::int64_t kShortestLimit = 24;
  constexpr std::int64_t kMostBytesInToken = 64;
  std::int64_t limit = std::min(limits_.longest, limits_.positions);
  if (unit == TextUnit::sentence) {
    limit = std::min<std::int64_t>({limit, long_sentence, limits_.positions / 3 * 2,
                                    direction_.rules()->options.max_length * 2L / 3});
  }
  limit = std::max(limit, kShortestLimit);
  if (2 * std::ssize(text) <= limit) return true;
  return std::ssize(text) / kMostBytesInToken <= limit &&
         std::ssize(codec().encode_source(text).ids) - codec().pipeline().prompt_size(Side::src) <=
             limit;
}

std::string EngineSentences::prepared(Side side, std::string_view text,
                                      const Reading& reading) const {
  const std::string lead = side == Side::src && !reading.lead.empty() ? reading.lead + " " : "";
  return lead +
         (reading.mends_spelling() ? codec().spelling(side).readable(text) : std::string(text));
}

Encoded EngineSentences::bounded(Side side, Encoded encoded, Notices& notices) const {
  const std::int64_t size = std::ssize(encoded.ids) - codec().pipeline().prompt_size(side);
  if (const TextRange excess = codec().pipeline().excess(encoded.tokens, side, limits_.longest);
      !excess.empty()) {
    notices.push_back(
        {Notice::Kind::cut,
         fmt::format(
             "the text has {} tokens; only the first {} are read (see src_seq_length_trunc)", size,
             limits_.longest)});
    erase_range(encoded.tokens, excess);
    erase_range(encoded.ids, excess);
  } else if (std::ssize(encoded.ids) > limits_.positions) {
    notices.push_back(
        {Notice::Kind::cut,
         fmt::format(
             "the text has {} tokens, but the model has {} positions, so part of it may be lost",
             size, limits_.positions)});
  }
  return encoded;
}

Encoded EngineSentences::encode(Side side, std::string_view line, Notices& notices) const {
  Encoded encoded = bounded(
      side, side == Side::src ? codec().encode_to_translate(line) : codec().encode_target(line),
      notices);
  // A number or a stand-in is looked for in the translation.
  static const Regex kCheckedLater(R"(^▁?X?[0-9]*$)");
  Tokens unknown;
  for (std::size_t index = 0; side == Side::src && index < encoded.ids.size(); ++index) {
    const std::string& token = encoded.tokens[index];
    if (encoded.ids[index] == codec().vocabularies().src.unknown() &&
        !kCheckedLater.occurs_in(token) && std::ranges::count(unknown, token) == 0)
      unknown.push_back(token);
  }
  if (!unknown.empty())
    notices.push_back({Notice::Kind::lost_span, fmt::format("the model's vocabulary lacks '{}'",
                                                            excerpt(join(unknown, "', '")))});
  return encoded;
}

std::vector<Job> EngineSentences::jobs_for(const Source& source, Work& work) const {
  work.source = encode(Side::src, prepared(Side::src, source.text, *source.reading), work.notices);
  if (work.source.ids.empty()) return {};
  std::optional<TokenIds> prefix;
  if (forces_target_tag || !source.prefix.empty())
    prefix = bounded(Side::tgt, codec().encode_target_start(source.prefix), work.notices).ids;
  std::vector<Job> jobs{
      {direction_.request(work.source.ids, source.key, prefix, !source.reading->is_verbatim),
       direction_.rules()}};
  for (const std::string& text : source.terms) {
    Term term = Term::spell(text, codec());
    if (!term.spellings.empty()) jobs[0].request.terms.push_back(std::move(term));
  }
  if (!jobs[0].request.terms.empty()) {
    jobs[0].rules = direction_.steerable().rules();
  } else if (rules_for_the_best_ && !source.reading->is_verbatim) {
    jobs.push_back({jobs[0].request, rules_for_the_best_});
  }
  return jobs;
}

// The scheduler looks through its queue at every step, so that is kept short.
void EngineSentences::translate(std::span<const Source> sources, const OnEnd& on_end) {
  const bool reranks = direction_.reranker() != nullptr;
  const std::size_t at_once = reranks ? 256 : 4096;
  for (std::size_t first = 0; first < sources.size(); first += at_once) {
    const auto some = sources.subspan(first, std::min(sources.size() - first, at_once));
    const OnEnd pass_on = [&](std::size_t index, Ranked found) {
      on_end(first + index, std::move(found));
    };
    reranks ? translate_and_rerank(some, pass_on) : translate_together(some, pass_on);
  }
}

void EngineSentences::translate_and_rerank(std::span<const Source> sources, const OnEnd& on_end) {
  std::vector<Ranked> all(sources.size());
  translate_together(sources,
                     [&](std::size_t index, Ranked found) { all[index] = std::move(found); });
  rerank(*direction_.reranker(), sources, all, caller_);
  for (std::size_t index = 0; index < all.size(); ++index) {
    all[index].resize(std::min<std::size_t>(all[index].size(), direction_.n_best()));
    on_end(index, std::move(all[index]));
  }
}

void EngineSentences::translate_together(std::span<const Source> sources, const OnEnd& on_end) {
  std::vector<Work> works(sources.size());
  // A job's source, and which of its searches.
  std::vector<std::pair<std::size_t, std::size_t>> owners;
  std::size_t encoded = 0;
  const auto next_jobs = [&]() -> std::optional<std::vector<Job>> {
    if (encoded == sources.size()) return std::nullopt;
    // The first few keep the workers busy while the rest are encoded.
    constexpr std::size_t kFirstFew = 384;
    const std::size_t end =
        encoded == 0 && sources.size() > 2 * kFirstFew ? kFirstFew : sources.size();
    std::vector<Job> jobs;
    for (; encoded < end; ++encoded) {
      Work& work = works[encoded];
      for (Job& job : jobs_for(sources[encoded], work)) {
        owners.emplace_back(encoded, work.waiting++);
        jobs.push_back(std::move(job));
      }
      work.found.resize(work.waiting);
      if (work.waiting == 0) on_end(encoded, Ranked(1));
    }
    return jobs;
  };
  try {
    scheduler_.run(next_jobs, caller_, [&](std::size_t job, JobResult result) {
      const auto [index, search] = owners[job];
      works[index].found[search] = std::move(result.hypotheses);
      if (--works[index].waiting > 0) return;
      on_end(index, finish(sources[index], works[index]));
      if (on_sentence) on_sentence();
    });
  } catch (const DoesNotFit& failure) {
    const std::size_t index = owners[failure.index].first;
    throw does_not_fit(sources[index].at, works[index].source.ids.size());
  }
}

Ranked EngineSentences::finish(const Source& source, Work& work) {
  std::vector<Hypothesis>& list = work.found.front();
  if (work.found.size() > 1) {
    Hypothesis& best = work.found.back().front();
    const auto same = std::ranges::find(list, best.tokens, &Hypothesis::tokens);
    list.erase(same != list.end() ? same : std::prev(list.end()));
    list.insert(list.begin(), std::move(best));
  }
  if (source.terms.empty()) {  // Otherwise it was counted in its first search.
    ++counts_.sentences;
    counts_.tokens += std::ssize(list.front().tokens);
    counts_.source_tokens += std::ssize(work.source.ids);
    counts_.unknown_source_tokens +=
        std::ranges::count(work.source.ids, codec().vocabularies().src.unknown());
  }
  Ranked ranked;
  for (Hypothesis& hypothesis : list)
    ranked.push_back(text_of(source, work, std::move(hypothesis)));
  work = {};
  return ranked;
}

ScoredText EngineSentences::text_of(const Source& source, const Work& work, Hypothesis hypothesis) {
  const Reading& reading = *source.reading;
  Tokens tokens = replaces_unknown
                      ? with_unknown_replaced(hypothesis, work.source,
                                              prepared(Side::src, source.text, reading), codec(),
                                              *replaces_unknown)
                      : codec().vocabularies().tgt.decode(hypothesis.tokens);
  ScoredText result{.score = hypothesis.score, .notices = work.notices};
  if (hypothesis.cut) {
    result.notices.push_back(
        {Notice::Kind::cut, fmt::format("the translation met the length limit, at {} tokens; see "
                                        "max_length and max_length_ratio",
                                        hypothesis.tokens.size())});
  }
  if (hypothesis.runaway == Runaway::chatter)
    result.notices.push_back(
        {Notice::Kind::chatter, "the model went on in another line, and was stopped"});
  if (hypothesis.runaway == Runaway::loop)
    result.notices.push_back({Notice::Kind::loop, "the model repeated itself, and was stopped"});
  if (keeps_tokens)
    result.sentences = {std::make_shared<Decoded>(work.source, std::move(hypothesis), tokens)};

  std::int64_t unknown = std::ranges::count(tokens, kUnknownToken);
  const bool restores = unknown > 0 && reading.mends_spelling();
  if (restores) std::ranges::replace(tokens, kUnknownToken, kUnknownLetter);
  result.text = codec().decode(std::move(tokens));
  if (restores) {
    const std::string& language = reading.languages.tgt;
    unknown = restorers_.try_emplace(language, codec().spelling(Side::tgt), language)
                  .first->second.restore(result.text, source.text, [&](const Tokens& starts) {
                    return score_starts(work.source.ids, starts);
                  });
  }
  if (unknown > 0)
    result.notices.push_back({Notice::Kind::unknown_token,
                              "the model wrote <unk> for something that its vocabulary lacks"});
  return result;
}

}  // namespace onmt
