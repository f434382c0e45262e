#include "onmt/document/document_options.h"

#include <fmt/format.h>

#include "onmt/base/encoding.h"
#include "onmt/document/formats/formats.h"
#include "onmt/options/option_set.h"

namespace onmt {

void DocumentOptions::describe(OptionSet& option) {
  Choices<std::string> formats{{{"auto", "auto"}, {"lines", "lines"}}};
  for (const FileFormat& format : file_formats())
    formats.names.emplace_back(format.name, format.name);
  option.section("Documents");
  option("src_format", src_format, formats,
         "The kind of file; auto goes by its name, and takes any other text as lines.");
  option("src_encoding", src_encoding,
         "For text that is not Unicode and does not say so, as in windows-1252.");
  option("columns", columns, "The headings of a CSV or TSV file's columns to translate.")
      .verbatim();
  describe_treatment(option);
}

void DocumentOptions::describe_treatment(OptionSet& option) {
  option("verbatim", verbatim,
         "The model reads each line as it is, and its output is written as it is. For benchmarks "
         "and parity.");
  option("split_sentences", split_sentences,
         "Translate a line's sentences apart; by default unless the model summarises or the input "
         "is tokenised.");
  option(
      "inline_tags", inline_tags,
      "Each line is XML or HTML: references such as &amp; are decoded, and the output is escaped.");
  option("protect", protect, span_kind_names(),
         "Kinds of text that come through unchanged; by default all but numbers, in raw text.");
  option("protect_pattern", protect_pattern,
         "Regular expressions, in PCRE2's syntax, whose matches come through unchanged.")
      .verbatim();
  option("glossary", glossary,
         "Source terms, and the target terms that their translations must have: TSV, CSV or TBX.");
}

void DocumentOptions::choose_format(const std::string& path) {
  if (src_format != "auto") return;
  const FileFormat* format = verbatim ? nullptr : format_of_file(path);
  // Each cell of a line is translated apart in any case.
  if (format != nullptr && format->name == "tsv" && columns.empty()) format = nullptr;
  src_format = format != nullptr ? format->name : "lines";
  if (const std::string_view kind = unsupported_kind_of_file(path); !kind.empty() && !verbatim) {
    throw InputError({path},
                     fmt::format("by its name this is {}, whose structure would not survive. To "
                                 "translate it line by line all the same, give -src_format lines",
                                 kind));
  }
}

void DocumentOptions::check(const OptionSet& options, Problems& problems) const {
  if (!src_encoding.empty() && !is_known_encoding(src_encoding))
    problems.error(options.where("src_encoding"),
                   fmt::format("src_encoding: there is no encoding '{}'", src_encoding));
  try {
    const Protection compiled({}, protect_pattern);
  } catch (const InputError& error) {
    problems.error(options.where("protect_pattern"), error.what());
  }
}

}  // namespace onmt
