#include "onmt/api/translator.h"

#include <c10/util/ScopeExit.h>
#include <fmt/format.h>

#include "onmt/api/calls.h"
#include "onmt/api/errors.h"
#include "onmt/base/log.h"
#include "onmt/translate/engine_sentences.h"

namespace onmt {

class Translator::Model {
 public:
  explicit Model(TranslatorConfig&& config) : model_(std::move(config)) {}

  Submission submit(const std::vector<Input>& inputs, const Options& changes, bool waits) const {
    return blaming(Error::Kind::option,
                   [&] { return calls_.start(inputs, model_.options_for(changes), waits); });
  }

  std::vector<double> score(const std::vector<std::pair<std::string, std::string>>& pairs,
                            const Options& changes) const {
    const Direction direction =
        blaming(Error::Kind::option, [&] { return model_.direction(model_.options_for(changes)); });
    const EngineSentences sentences(engine_.scheduler(), direction, engine_.weights().limits());
    Batch encoded;
    for (std::size_t place = 0; place < pairs.size(); ++place) {
      const auto& [source, target] = pairs[place];
      for (const std::string* text : {&source, &target}) require_utf8(*text, place);
      Notices notices;
      encoded.push_back({sentences.encode(Side::src, source, notices).ids,
                         sentences.encode(Side::tgt, target, notices).ids});
      if (encoded.back().src.empty())
        throw InputError(fmt::format("segment {} has no source to score by", place + 1));
      for (const Notice& notice : notices) {
        if (notice.kind == Notice::Kind::cut)
          log::warning("segment {}: {}", place + 1, notice.message);
      }
    }
    try {
      return sentences.score_all(encoded);
    } catch (const DoesNotFit& failure) {
      throw does_not_fit({fmt::format("segment {}", failure.index + 1)},
                         encoded[failure.index].src.size());
    }
  }

  // Each caller that waits lends the scheduler its `threads`, as far as there are cores.
  [[nodiscard]] auto lend_threads() const {
    count_callers(1);
    return c10::make_scope_exit([this] { count_callers(-1); });
  }

 private:
  void count_callers(int change) const {
    const std::scoped_lock lock(callers_mutex_);
    callers_ += change;
    const int each = engine_.scheduler().limits().threads;
    engine_.scheduler().set_threads(std::max(each, std::min(each * callers_, cores_)));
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
  TranslatorConfig config = blaming(
      Error::Kind::option, [&] { return TranslatorConfig(model_paths, options, {"Translator"}); });
  return Translator(blaming(Error::Kind::model,
                            [&] { return std::make_unique<const Model>(std::move(config)); }));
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
  return blaming(Error::Kind::input, [&] { return model_->score(pairs, options); });
}

void set_log_callback(std::function<void(LogLevel, std::string_view)> callback) {
  if (!callback) return log::redirect({});
  log::redirect([callback = std::move(callback)](log::Level level, std::string_view message) {
    callback(static_cast<LogLevel>(level), message);
  });
}

}  // namespace onmt
