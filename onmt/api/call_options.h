#pragma once

#include "onmt/api/translator.h"
#include "onmt/translate/engine_options.h"
#include "onmt/translate/search_options.h"

namespace onmt {

// What one call of the API may change.
struct CallOptions {
  SearchOptions search;
  TransformOptions transform;
  bool report_align = false;

  // A copy with these changes. Throws InputError for an option that is not one of the call's.
  CallOptions with(const Translator::Options& changes) const;
};

// All that a Translator is made with. `options` points into the other fields.
struct TranslatorConfig {
  TranslatorConfig(std::vector<std::string> models, const Translator::Options& values);
  TranslatorConfig(const TranslatorConfig&) = delete;
  TranslatorConfig& operator=(const TranslatorConfig&) = delete;

  Translator::Options given;
  EngineOptions engine;
  CallOptions call;
  OptionSet options;
};

}  // namespace onmt
