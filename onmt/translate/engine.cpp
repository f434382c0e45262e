#include "onmt/translate/engine.h"

#include "onmt/base/log.h"
#include "onmt/checkpoint/trained_tags.h"
#include "onmt/interop/open_model.h"
#include "onmt/text/languages.h"

namespace onmt {
namespace {

void report_languages(const TextModel& text, const std::string& path) {
  const PretrainedText& pretrained = text.subwords.tgt.pretrained.value();
  const auto& [from, into] = text.steps.language;
  if (text.is_language_model()) {
    const Prompt prompt = pretrained.prompt_for(text.steps.prompt);
    if (prompt.model.empty()) return;
    log::info("{}: by its name, it takes the prompt of {}", path, prompt.model);
    for (const std::string& language : {from, into}) {
      if (!language.empty() && !nearest_language(language, prompt.languages))
        log::warning("{}: its makers do not list {}", path, language_name(language));
    }
  } else if (const Task* task = pretrained.task(text.steps.language)) {
    log::info("Each line starts with '{}'", task->prompt);
  } else if (!pretrained.tasks.empty()) {
    log::info("{}: a text that comes without src_lang and tgt_lang must start with its task", path);
  } else if (!pretrained.language_tags.empty() && !into.empty()) {
    log::info("Translating{}{} into {}", from.empty() ? "" : " from ", from, into);
  } else if (!pretrained.language_tags.empty() && !pretrained.family->tags_each_side) {
    log::warning("{}: it has language tags, so give -tgt_lang, or start each line with one like {}",
                 path, pretrained.language_tags.front());
  }
}

TextModel text_model_of(const SavedModel& saved, const EngineOptions& options) {
  TextModel text = saved.text;
  if (options.replaces_transforms) text.steps.transforms.clear();
  text.update(options.transform);
  require_known_tags(saved, text.steps);
  if (text.is_pretrained()) report_languages(text, saved.path);
  // OpenNMT-py's files name their subword model but do not hold it.
  const auto trained_with = saved.options.find("src_subword_model");
  const bool lacks_model = saved.text.subwords.src.model.empty() && !text.steps.has_subwords();
  if (lacks_model && trained_with != saved.options.end() &&
      trained_with->second != scalar::print(std::string())) {
    log::warning(
        "{}: it was trained with the subword model {}. Input is taken as already tokenised; for "
        "raw text, give -transforms, -src_subword_model and -tgt_subword_model",
        saved.path, trained_with->second);
  }
  return text;
}

std::shared_ptr<const Judge> load_reranker(const EngineOptions& options, int threads,
                                           std::int64_t memory) {
  if (options.rerank_model.empty()) return nullptr;
  const MetricModel model = MetricModel::at(options.rerank_model);
  if (model.needs_reference) {
    throw InputError({model.path},
                     fmt::format("this is {}, which needs a reference. Get CometKiwi with: {}",
                                 model.description(),
                                 how_to_get(MetricModel::Kind::comet, /*without_reference=*/true)));
  }
  return std::make_shared<Judge>(open_judge(model), Judge::Setting::of(options, threads), memory);
}

Scheduler::Limits scheduler_limits(const EngineOptions& options, const Weights& weights,
                                   int threads, std::int64_t memory) {
  const at::Device device = weights.ensemble().backend().device;
  const std::int64_t left = Allowance::of(device).tensor_bytes_within(memory) - weights.bytes();
  Scheduler::Limits limits{
      options.batch_on(device, weights.is_language_model(), weights.ensemble().weight_count()),
      threads, std::max<std::int64_t>(left, 0)};
  // Left to itself, a language model's cache stays small beside its weights.
  constexpr std::int64_t kSmallCache = 224 << 20;
  if (weights.is_language_model() && device.is_cpu() && !options.batch_size)
    limits.usual_cache = std::max(weights.bytes() / 5, kSmallCache);
  return limits;
}

}  // namespace

Engine::Engine(const EngineOptions& options, int threads, std::int64_t memory)
    : Engine(open_models(options.models, options.transform), options, threads, memory) {}

Engine::Engine(std::vector<SavedModel> opened, const EngineOptions& options, int threads,
               std::int64_t memory)
    : text_(text_model_of(opened.front(), options)),
      named_languages_{options.transform.sides.src.language.value_or(""),
                       options.transform.sides.tgt.language.value_or("")},
      pipelines_(text_.subwords),
      codec_(std::make_shared<TextCodec>(text_, text_.steps, pipelines_)),
      reranker_(load_reranker(options, threads, memory)),
      weights_(std::move(opened), options, left_of(memory)),
      scheduler_(weights_.ensemble(),
                 scheduler_limits(options, weights_, threads, left_of(memory))) {}

const OptionValues& Engine::search_defaults(const TransformOptions& changes) const {
  Sided<std::string> languages = text_.steps.language;
  for (const Side side : kSides)
    languages[side] = changes.sides[side].language.value_or(languages[side]);
  return text_.search_defaults(languages);
}

Direction Engine::direction(const SearchOptions& search, bool with_attention,
                            const TransformOptions& changes) const {
  std::shared_ptr<const TextCodec> codec = codec_;
  if (const Steps steps = text_.steps_with(changes); steps != text_.steps) {
    require_known_tags(weights_.description(), steps);
    const std::scoped_lock lock(mutex_);
    codec = std::make_shared<TextCodec>(text_, steps, pipelines_);
  }
  Direction direction{std::move(codec),
                      search,
                      text_.special_ids(),
                      with_attention,
                      {changes.sides.src.language.value_or(named_languages_.src),
                       changes.sides.tgt.language.value_or(named_languages_.tgt)}};
  if (reranker_) direction.rerank_with(reranker_);
  return direction;
}

}  // namespace onmt
