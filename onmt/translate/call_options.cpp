#include "onmt/translate/call_options.h"

#include <fmt/format.h>

#include "onmt/options/problems.h"

namespace onmt {
namespace {

void describe_call(CallOptions& call, OptionSet& option) {
  call.search.describe(option);
  call.document.describe(option);
  option("report_align", call.report_align, "Link the words of each translation to the source's.");
}

void assign_and_check(CallOptions& call, OptionSet& options, const OptionValues& values,
                      const Location& at, const char* where, Problems& problems) {
  for (const std::string& name : options.assign(values, at.str()))
    problems.error(at, fmt::format("there is no option '{}'{}", name, where));
  call.search.check(options, problems);
  call.document.check(options, problems);
  if (call.report_align && call.document.takes_lines_apart())
    problems.error(at, "report_align needs plain sentences, without the options for documents");
  if (values.contains("beam_size")) call.search.narrow_beam_size = 0;
}

}  // namespace

CallOptions CallOptions::with(const OptionValues& changes, const Location& at) const {
  CallOptions call = *this;
  if (changes.empty()) return call;
  OptionSet options;
  describe_call(call, options);
  for (const Side side : kSides) call.transform.describe_tags(side, options);
  Problems problems;
  assign_and_check(call, options, changes, at, " for a single call", problems);
  problems.report();
  return call;
}

TranslatorConfig::TranslatorConfig(std::vector<std::string> models, const OptionValues& values,
                                   Location at)
    : given(values), at(std::move(at)) {
  engine.describe(options);
  describe_call(call, options);
  Problems problems;
  assign_and_check(call, options, values, this->at, "", problems);
  if (!engine.models.empty()) problems.error(this->at, "the model is an argument, not an option");
  if (models.empty()) problems.error(this->at, "an ensemble needs a model");
  problems.report();
  engine.models = std::move(models);
  engine.replaces_transforms = values.contains("transforms");
}

}  // namespace onmt
