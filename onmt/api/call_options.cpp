#include "onmt/api/call_options.h"

#include <fmt/format.h>

#include "onmt/options/problems.h"

namespace onmt {
namespace {

const Location kTranslator{"Translator"};

void describe_search(CallOptions& call, OptionSet& option) {
  call.search.describe(option);
  option("report_align", call.report_align, "Link the words of each translation to the source's.");
}

void assign_known(OptionSet& options, const Translator::Options& values, const char* where,
                  Problems& problems) {
  for (const std::string& name : options.assign(values, kTranslator.file)) {
    problems.error(kTranslator, fmt::format("there is no option '{}'{}", name, where));
  }
}

}  // namespace

CallOptions CallOptions::with(const Translator::Options& changes) const {
  CallOptions call = *this;
  if (changes.empty()) return call;
  OptionSet options;
  describe_search(call, options);
  for (const Side side : kSides) call.transform.describe_tags(side, options);
  Problems problems;
  assign_known(options, changes, " for a single call", problems);
  call.search.check(options, problems);
  problems.report();
  return call;
}

TranslatorConfig::TranslatorConfig(std::vector<std::string> models,
                                   const Translator::Options& values)
    : given(values) {
  engine.describe(options);
  describe_search(call, options);
  Problems problems;
  assign_known(options, values, "", problems);
  if (!engine.models.empty())
    problems.error(kTranslator, "the model is an argument, not an option");
  if (models.empty()) problems.error(kTranslator, "an ensemble needs a model");
  call.search.check(options, problems);
  problems.report();
  engine.models = std::move(models);
  engine.replaces_transforms = values.contains("transforms");
}

}  // namespace onmt
