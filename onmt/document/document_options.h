#pragma once

#include <string>
#include <vector>

#include "onmt/document/protection.h"

namespace onmt {

class OptionSet;

struct DocumentOptions {
  std::string src_format = "lines";
  bool split_sentences = false;
  bool inline_tags = false;
  std::vector<SpanKind> protect;
  std::vector<std::string> protect_pattern;
  std::string glossary;

  void describe(OptionSet& option);
  void describe_treatment(OptionSet& option);  // All but src_format.
  void check(const OptionSet& options, Problems& problems) const;

  bool is_file() const { return src_format != "lines"; }

  // Whether a line simply goes to the model as it is.
  bool is_plain() const { return *this == DocumentOptions(); }

  bool operator==(const DocumentOptions&) const = default;
};

}  // namespace onmt
