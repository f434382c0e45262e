#include "onmt/translate/loaded_model.h"

#include "onmt/device/scoped_threads.h"

namespace onmt {
namespace {

Engine open_engine(const EngineOptions& options, std::optional<std::int64_t> memory) {
  const at::Device device = options.wanted_device();
  check_device(device, options.dtype(), options.device);
  if (device.is_cuda()) set_cublas_precision(options.device.tf32);
  const int threads = options.device.thread_count();
  const ScopedThreads for_loading(threads);
  return {options, threads, memory ? *memory : options.device.memory_budget(device)};
}

std::shared_ptr<const GlossaryFile> glossary_at(const std::string& path) {
  return path.empty() ? nullptr : std::make_shared<GlossaryFile>(path);
}

}  // namespace

LoadedModel::LoadedModel(TranslatorConfig&& config, std::optional<std::int64_t> memory)
    : given_(config.given),
      at_(config.at),
      glossary_(glossary_at(config.call.document.glossary)),
      engine_(open_engine(config.engine, memory)) {
  config.call.search.adopt(engine_.search_defaults(), config.options, config.engine.models.front());
  defaults_ = config.call;
}

// A call's own languages may name another of T5's tasks, whose settings yield to the user's.
CallOptions LoadedModel::options_for(const OptionValues& changes) const {
  CallOptions call = defaults_.with(changes, at_);
  const OptionValues& of_task = engine_.search_defaults(call.transform);
  if (of_task == engine_.search_defaults()) return call;
  OptionValues merged = changes;
  for (const auto& [name, value] : of_task) {
    const bool would_clash = (name == "beam_size" && call.search.n_best > 1) ||
                             (name == "max_length" && call.search.min_length > 0);
    if (!given_.contains(name) && !would_clash) merged.emplace(name, value);
  }
  call = defaults_.with(merged, at_);
  if (const auto beam = of_task.find("beam_size");
      beam != of_task.end() && !merged.contains("beam_size") && !given_.contains("beam_size"))
    call.search.set_beam(std::stoi(beam->second));
  return call;
}

Direction LoadedModel::direction(const CallOptions& call, bool with_attention) const {
  return engine_.direction(call.search, with_attention, call.transform);
}

std::shared_ptr<const Glossary> LoadedModel::glossary(const CallOptions& call,
                                                      const Sided<std::string>& languages) const {
  const std::string& path = call.document.glossary;
  if (path.empty()) return nullptr;
  const auto terms =
      (path == defaults_.document.glossary ? glossary_ : glossary_at(path))->terms(languages);
  return {terms, &terms->glossary};
}

}  // namespace onmt
