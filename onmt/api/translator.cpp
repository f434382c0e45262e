#include "onmt/api/translator.h"

#include <c10/util/ScopeExit.h>
#include <fmt/format.h>

#include "onmt/api/document_calls.h"
#include "onmt/api/errors.h"
#include "onmt/base/log.h"
#include "onmt/translate/scoring.h"

namespace onmt {
namespace {

// A job whose hypotheses `finish` turns into the promise's value.
template <class Value, class Finish>
Job job_for(Request request, std::shared_ptr<const SearchRules> rules, std::size_t place,
            std::promise<Value> promise, Finish finish) {
  const std::size_t tokens = request.source.size();
  Job job;
  job.request = std::move(request);
  job.rules = std::move(rules);
  job.on_end = [=, promise = std::make_shared<std::promise<Value>>(std::move(promise))](
                   const JobResult& result) {
    try {
      promise->set_value(with_plain_errors([&] {
        if (result.error) std::rethrow_exception(result.error);
        return finish(result.hypotheses);
      }));
    } catch (const DoesNotFit&) {
      promise->set_exception(std::make_exception_ptr(InputError(fmt::format(
          "segment {}, of {} tokens, does not fit in memory even alone; raise memory_limit, or "
          "lower beam_size, max_length or src_seq_length_trunc",
          place + 1, tokens))));
    } catch (const std::exception&) {
      promise->set_exception(std::current_exception());
    }
  };
  return job;
}

}  // namespace

class Translator::Model {
 public:
  explicit Model(TranslatorConfig&& config) : model_(std::move(config)) {}

  Submission submit(const std::vector<Input>& inputs, const Options& changes) const {
    const CallOptions call = model_.options_for(changes);
    if (!call.document.is_plain()) return documents_.start(inputs, call);
    const Direction direction = model_.direction(call);
    std::stop_source stop;
    Submission submission{.cancel = [stop]() mutable { stop.request_stop(); }};
    std::vector<Job> jobs;
    for (std::size_t place = 0; place < inputs.size(); ++place) {
      std::promise<Result> promise;
      submission.results.push_back(promise.get_future());
      try {
        if (std::optional<Job> job =
                job_to_translate(inputs[place], place, direction, call.report_align, promise)) {
          job->stop = stop.get_token();
          jobs.push_back(*std::move(job));
        }
      } catch (const InputError&) {
        promise.set_exception(std::current_exception());
      }
    }
    engine_.batcher().submit(std::move(jobs));
    return submission;
  }

  std::vector<double> score(const std::vector<std::pair<std::string, std::string>>& pairs,
                            const Options& changes) const {
    const Direction direction = model_.direction(model_.options_for(changes));
    const std::shared_ptr<const SearchRules> rules = forcing_rules(*direction.rules());
    std::vector<std::future<double>> sums;
    std::vector<Job> jobs;
    for (std::size_t place = 0; place < pairs.size(); ++place) {
      const auto& [source, target] = pairs[place];
      for (const std::string* text : {&source, &target}) require_utf8(*text, place);
      const Pair pair{bounded(direction.codec().encode_to_translate(source)).ids,
                      bounded(direction.codec().encode_target(target)).ids};
      if (pair.src.empty())
        throw InputError(fmt::format("segment {} has no source to score by", place + 1));
      std::promise<double> promise;
      sums.push_back(promise.get_future());
      jobs.push_back(job_for(forcing_request(pair, rules->markers), rules, place,
                             std::move(promise),
                             [](const auto& found) { return found.front().log_prob; }));
    }
    engine_.batcher().submit(std::move(jobs));
    std::vector<double> scores(sums.size());
    std::ranges::transform(sums, scores.begin(),
                           [](std::future<double>& sum) { return sum.get(); });
    return scores;
  }

  // A file may declare another encoding than UTF-8.
  bool takes_files() const { return model_.options_for({}).document.is_file(); }

  // Each caller that waits lends the batcher its `threads`, as far as there are cores.
  [[nodiscard]] auto lend_threads() const {
    count_callers(1);
    return c10::make_scope_exit([this] { count_callers(-1); });
  }

 private:
  void count_callers(int change) const {
    const std::scoped_lock lock(callers_mutex_);
    callers_ += change;
    const int each = engine_.batcher().limits().threads;
    engine_.batcher().set_threads(std::max(each, std::min(each * callers_, cores_)));
  }

  Encoded bounded(Encoded encoded) const {
    encoded.truncate(engine_.weights().longest_input());
    return encoded;
  }

  // Takes the promise over. A blank segment needs no job, and keeps it at once.
  std::optional<Job> job_to_translate(const Input& input, std::size_t place,
                                      const Direction& direction, bool aligns,
                                      std::promise<Result>& promise) const {
    for (const std::string* text : {&input.text, &input.prefix}) require_utf8(*text, place);
    Encoded source = direction.codec().encode_to_translate(input.text);
    if (source.ids.empty()) {
      promise.set_value(Result(1));
      return std::nullopt;
    }
    const bool is_cut = std::ssize(source.ids) > engine_.weights().longest_input();
    source = bounded(std::move(source));
    std::optional<TokenIds> prefix;
    if (!input.prefix.empty())
      prefix = bounded(direction.codec().encode_target_start(input.prefix)).ids;

    const auto finish = [=, this, text = input.text](const std::vector<onmt::Hypothesis>& found) {
      Result result;
      for (const onmt::Hypothesis& each : found) {
        Hypothesis& made = result.emplace_back();
        made.text = direction.codec().decode(each.tokens);
        made.score = each.score;
        made.cut = is_cut || each.cut;
        if (aligns) made.alignment = word_links(direction, source, text, each.tokens, made.text);
      }
      return result;
    };
    return job_for(direction.request(source.ids, static_cast<std::int64_t>(place) + 1, prefix),
                   direction.rules(), place, std::move(promise), finish);
  }

  std::vector<std::pair<int, int>> word_links(const Direction& direction, const Encoded& source,
                                              std::string_view source_text, const TokenIds& target,
                                              std::string_view target_text) const {
    const TextCodec& codec = direction.codec();
    const Sided<std::vector<int>> words{
        codec.pipeline().word_numbers(source.tokens, split_words(source_text), Side::src),
        codec.pipeline().word_numbers(codec.vocabularies().tgt.decode(target),
                                      split_words(target_text), Side::tgt)};
    const std::array pairs{Pair{source.ids, target}};
    return links_of(
        align_all(engine_.weights().ensemble(), direction.rules()->markers, pairs, {})[0], &words);
  }

  const int cores_ = DeviceOptions().thread_count();
  mutable std::mutex callers_mutex_;
  mutable int callers_ = 0;
  LoadedModel model_;  // After those, so that its jobs have ended before they go.
  const Engine& engine_ = model_.engine();
  mutable DocumentCalls documents_{model_};
};

Translator::Translator(std::unique_ptr<const Model> model) : model_(std::move(model)) {}

Translator::Translator(const std::string& model_path, const Options& options)
    : Translator(ensemble({model_path}, options)) {}

Translator Translator::ensemble(const std::vector<std::string>& model_paths,
                                const Options& options) {
  return Translator(with_plain_errors([&] {
    return std::make_unique<const Model>(TranslatorConfig(model_paths, options, {"Translator"}));
  }));
}

Translator::Translator(Translator&& other) noexcept = default;
Translator& Translator::operator=(Translator&& other) noexcept = default;
Translator::~Translator() = default;

Translation Translator::translate(std::string_view segment) const {
  return std::move(translate_all({std::string(segment)}).front());
}

std::vector<Translation> Translator::translate_all(const std::vector<std::string>& segments) const {
  std::vector<Input> inputs(segments.size());
  std::ranges::transform(segments, inputs.begin(),
                         [](const std::string& text) { return Input{text}; });
  for (std::size_t place = 0; place < segments.size() && !model_->takes_files(); ++place)
    require_utf8(segments[place], place);
  const auto while_waiting = model_->lend_threads();
  Submission submission = submit(inputs);
  std::vector<Translation> translations;
  try {
    for (std::future<Result>& result : submission.results)
      translations.push_back(result.get().front());
  } catch (const std::exception&) {
    submission.cancel();
    throw;
  }
  return translations;
}

Translator::Submission Translator::submit(const std::vector<Input>& inputs,
                                          const Options& options) const {
  return model_->submit(inputs, options);
}

std::vector<double> Translator::score(const std::vector<std::pair<std::string, std::string>>& pairs,
                                      const Options& options) const {
  return model_->score(pairs, options);
}

void set_log_callback(std::function<void(LogLevel, std::string_view)> callback) {
  if (!callback) return log::redirect({});
  log::redirect([callback = std::move(callback)](log::Level level, std::string_view message) {
    callback(static_cast<LogLevel>(level), message);
  });
}

}  // namespace onmt
