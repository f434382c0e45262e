#pragma once

#include "onmt/document/document_options.h"
#include "onmt/translate/engine_options.h"
#include "onmt/translate/search/search_options.h"

namespace onmt {

// What one call of the API, or one request to the server, may change.
struct CallOptions {
  SearchOptions search;
  TransformOptions transform;
  DocumentOptions document;
  bool report_align = false;

  // Links between words speak of the model's own words, and so imply verbatim.
  DocumentOptions treatment() const {
    DocumentOptions options = document;
    options.verbatim |= report_align;
    return options;
  }

  // A copy with these changes. Throws InputError for an option that is not one of the call's.
  CallOptions with(const OptionValues& changes, const Location& at) const;
};

// All that a LoadedModel is made with. `options` points into the other fields.
struct TranslatorConfig {
  // `at` names the values' origin in messages.
  TranslatorConfig(std::vector<std::string> models, const OptionValues& values, Location at);
  TranslatorConfig(const TranslatorConfig&) = delete;
  TranslatorConfig& operator=(const TranslatorConfig&) = delete;

  OptionValues given;
  Location at;
  EngineOptions engine;
  CallOptions call;
  OptionSet options;
};

}  // namespace onmt
