#include "onmt/document/document_options.h"

#include "onmt/document/formats/formats.h"
#include "onmt/options/option_set.h"

namespace onmt {

void DocumentOptions::describe(OptionSet& option) {
  Choices<std::string> formats{{{"lines", "lines"}}};
  for (const FileFormat& format : file_formats())
    formats.names.emplace_back(format.name, format.name);
  option.section("Documents");
  option("src_format", src_format, formats,
         "The kind of file. All but lines are split into sentences, and keep their markup.");
  describe_treatment(option);
}

void DocumentOptions::describe_treatment(OptionSet& option) {
  option("split_sentences", split_sentences,
         "A line is a paragraph, whose sentences are translated apart and joined again.");
  option("inline_tags", inline_tags,
         "Carry the XML or HTML tags in a line over to its translation.");
  option("protect", protect, span_kind_names(), "Kinds of text that come through unchanged.");
  option("protect_pattern", protect_pattern,
         "Regular expressions, in PCRE2's syntax, whose matches come through unchanged.")
      .verbatim();
  option("glossary", glossary,
         "Lines of a source term, a tab and the target term that its translation must have.");
}

void DocumentOptions::check(const OptionSet& options, Problems& problems) const {
  try {
    const Protection compiled({}, protect_pattern);
  } catch (const InputError& error) {
    problems.error(options.where("protect_pattern"), error.what());
  }
}

}  // namespace onmt
