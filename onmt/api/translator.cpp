#include "onmt/api/translator.h"

#include <c10/util/ScopeExit.h>
#include <fmt/format.h>

#include "onmt/api/calls.h"
#include "onmt/api/errors.h"
#include "onmt/base/log.h"
#include "onmt/translate/engine_sentences.h"
#include "onmt/translate/scoring.h"

namespace onmt {
namespace {

// A job that gives the promise the target's log-probability.
Job scoring_job(const Pair& pair, std::shared_ptr<const SearchRules> rules, std::size_t place,
                std::promise<double> promise) {
  Job job{forcing_request(pair, rules->markers), std::move(rules)};
  job.on_end = [place, tokens = pair.src.size(),
                promise = std::make_shared<std::promise<double>>(std::move(promise))](
                   const JobResult& result) {
    try {
      promise->set_value(with_plain_errors([&] {
        if (result.error) std::rethrow_exception(result.error);
        return result.hypotheses.front().log_prob;
      }));
    } catch (const DoesNotFit&) {
      promise->set_exception(std::make_exception_ptr(
          InputError(fmt::format("segment {}, of {} tokens, does not fit in memory even alone; "
                                 "raise memory_limit, or lower src_seq_length_trunc",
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

  Submission submit(const std::vector<Input>& inputs, const Options& changes, bool waits) const {
    return calls_.start(inputs, model_.options_for(changes), waits);
  }

  std::vector<double> score(const std::vector<std::pair<std::string, std::string>>& pairs,
                            const Options& changes) const {
    const EngineSentences sentences(engine_.batcher(),
                                    model_.direction(model_.options_for(changes)),
                                    engine_.weights().limits());
    const std::shared_ptr<const SearchRules> rules = forcing_rules(*sentences.direction().rules());
    std::vector<std::future<double>> sums;
    std::vector<Job> jobs;
    for (std::size_t place = 0; place < pairs.size(); ++place) {
      const auto& [source, target] = pairs[place];
      for (const std::string* text : {&source, &target}) require_utf8(*text, place);
      Notices notices;
      const Pair pair{sentences.encode(Side::src, source, notices).ids,
                      sentences.encode(Side::tgt, target, notices).ids};
      if (pair.src.empty())
        throw InputError(fmt::format("segment {} has no source to score by", place + 1));
      for (const Notice& notice : notices) {
        if (notice.kind == Notice::Kind::cut)
          log::warning("segment {}: {}", place + 1, notice.message);
      }
      std::promise<double> promise;
      sums.push_back(promise.get_future());
      jobs.push_back(scoring_job(pair, rules, place, std::move(promise)));
    }
    engine_.batcher().submit(std::move(jobs));
    std::vector<double> scores(sums.size());
    std::ranges::transform(sums, scores.begin(),
                           [](std::future<double>& sum) { return sum.get(); });
    return scores;
  }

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

  const int cores_ = DeviceOptions().thread_count();
  mutable std::mutex callers_mutex_;
  mutable int callers_ = 0;
  LoadedModel model_;  // After those, so that its jobs have ended before they go.
  const Engine& engine_ = model_.engine();
  mutable Calls calls_{model_};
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
  const auto while_waiting = model_->lend_threads();
  std::vector<Translation> translations;
  for (std::future<Result>& result : model_->submit(inputs, {}, /*waits=*/true).results)
    translations.push_back(result.get().front());
  return translations;
}

Translator::Submission Translator::submit(const std::vector<Input>& inputs,
                                          const Options& options) const {
  return model_->submit(inputs, options, /*waits=*/false);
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
