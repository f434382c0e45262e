#include "onmt/api/translator.h"

#include <c10/core/DeviceGuard.h>
#include <fmt/format.h>

#include <mutex>
#include <random>
#include <shared_mutex>

#include "onmt/base/random.h"
#include "onmt/base/utf8.h"
#include "onmt/device/faults.h"
#include "onmt/options/problems.h"
#include "onmt/translate/engine.h"
#include "onmt/translate/scheduler.h"

namespace onmt {
namespace {

struct TranslatorConfig {
  TranslatorConfig(const std::string& model_path, const Translator::Options& values) {
    engine.describe(options);
    search.describe(options);

    Problems problems;
    const Location at{"Translator"};
    for (const std::string& name : options.assign(values, at.file)) {
      problems.error(at, fmt::format("there is no option '{}'", name));
    }
    if (!engine.models.empty()) problems.error(at, "the model is an argument, not an option");
    if (search.n_best > 1) problems.error(at, "n_best must be 1: only the best is returned");
    search.check(options, problems);
    problems.report();

    engine.models = {model_path};
    engine.replaces_transforms = values.contains("transforms");
  }

  SearchRules rules(const Engine& loaded) {
    search.adopt(loaded.search_defaults(), options, engine.models.front());
    return loaded.rules(search);
  }

  EngineOptions engine;
  SearchOptions search;
  OptionSet options;  // Points into the other two.
};

// LibTorch's exceptions are no std::runtime_error, and their text ends with a stack trace.
template <class Work>
auto with_plain_errors(const Work& work) {
  try {
    return work();
  } catch (const c10::Error& error) {
    throw std::runtime_error(explain(error));
  }
}

}  // namespace

class Translator::Model {
 public:
  explicit Model(TranslatorConfig&& config)
      : engine_(config.engine, Engine::open_backend(config.engine)),
        rules_(config.rules(engine_)),
        schedule_{config.engine.batch_on(engine_.ensemble().backend.device),
                  /*with_attention=*/config.search.covers()} {}

  std::vector<Translation> translate(const std::vector<std::string>& segments) const {
    const std::uint64_t seed =
        rules_.options.seed >= 0 ? rules_.options.seed : std::random_device()();
    std::vector<Translation> translations(segments.size());
    std::vector<Request> requests;
    std::vector<std::size_t> places;  // Of each request, among the segments.
    for (std::size_t place = 0; place < segments.size(); ++place) {
      if (!is_valid_utf8(segments[place])) {
        throw InputError(fmt::format("segment {} is not valid UTF-8", place + 1));
      }
      Encoded source = engine_.codec().encode_to_translate(segments[place]);
      if (source.ids.empty()) continue;
      translations[place].cut = std::ssize(source.ids) > engine_.longest_input();
      source.truncate(engine_.longest_input());
      requests.push_back(
          {std::move(source.ids), engine_.codec().opening(), derive_key(seed, place + 1)});
      places.push_back(place);
    }

    try {
      const auto results = search(requests);
      for (std::size_t index = 0; index < results.size(); ++index) {
        const Hypothesis& best = results[index].front();
        Translation& translation = translations[places[index]];
        translation = {engine_.codec().decode(best.tokens), best.score,
                       translation.cut || best.cut};
      }
    } catch (const DoesNotFit& failure) {
      throw InputError(fmt::format(
          "segment {}, of {} tokens, does not fit in memory even alone; raise memory_limit, or "
          "lower beam_size, max_length or src_seq_length_trunc",
          places[failure.index] + 1, requests[failure.index].source.size()));
    }
    return translations;
  }

 private:
  // Calls run side by side. One that runs out of memory may owe that to the others, so it waits for
  // them and tries again alone. The memory limit is the process's, and so is the lock.
  std::vector<std::vector<Hypothesis>> search(std::span<const Request> requests) const {
    static std::shared_mutex memory;
    const c10::DeviceGuard on_this_thread(engine_.ensemble().backend.device);
    try {
      const std::shared_lock in_company(memory);
      return search_all(engine_.ensemble(), rules_, requests, schedule_);
    } catch (const DoesNotFit&) {
      const std::unique_lock alone(memory);
      return search_all(engine_.ensemble(), rules_, requests, schedule_);
    }
  }

  Engine engine_;
  SearchRules rules_;
  Schedule schedule_;
};

Translator::Translator(const std::string& model_path, const Options& options)
    : model_(with_plain_errors(
          [&] { return std::make_unique<const Model>(TranslatorConfig(model_path, options)); })) {}

Translator::Translator(Translator&& other) noexcept = default;
Translator& Translator::operator=(Translator&& other) noexcept = default;
Translator::~Translator() = default;

Translation Translator::translate(std::string_view segment) const {
  return std::move(translate_all({std::string(segment)}).front());
}

std::vector<Translation> Translator::translate_all(const std::vector<std::string>& segments) const {
  return with_plain_errors([&] { return model_->translate(segments); });
}

}  // namespace onmt
