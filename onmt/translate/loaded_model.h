#pragma once

#include "onmt/document/translate_texts.h"
#include "onmt/translate/call_options.h"
#include "onmt/translate/engine.h"

namespace onmt {

// An engine with its user's defaults, for callers that each change a few options. Threads can share
// one.
class LoadedModel {
 public:
  // Without `memory`, it takes what the config allows.
  explicit LoadedModel(TranslatorConfig&& config, std::optional<std::int64_t> memory = {});

  const Engine& engine() const { return engine_; }

  CallOptions options_for(const OptionValues& changes) const;
  Direction direction(const CallOptions& call, bool with_attention = false) const;

  // Null if the call has none. The default one is read only once.
  std::shared_ptr<const Glossary> glossary(const CallOptions& call,
                                           const Sided<std::string>& languages) const;

 private:
  OptionValues given_;
  Location at_;
  std::shared_ptr<const GlossaryFile> glossary_;
  CallOptions defaults_;
  Engine engine_;
};

}  // namespace onmt
