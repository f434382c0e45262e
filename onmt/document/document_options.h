#pragma once

#include <optional>
#include <string>
#include <vector>

#include "onmt/document/formats/tags.h"
#include "onmt/document/protection.h"

namespace onmt {

class OptionSet;

struct DocumentOptions {
  std::string src_format = "auto";
  std::string src_encoding;
  Tokens columns;
  bool verbatim = false;
  std::optional<bool> split_sentences;
  bool inline_tags = false;
  std::vector<SpanKind> protect;
  std::vector<std::string> protect_pattern;
  std::string glossary;
  bool keeps_line_breaks = false;     // Even for a model that is given its texts whole.
  std::optional<TagRoles> tag_roles;  // For inline_tags, if the text may be a whole XML document.

  void describe(OptionSet& option);
  void describe_treatment(OptionSet& option);  // All but what describes the file.
  void check(const OptionSet& options, Problems& problems) const;

  // Settles "auto" by a file's name. Throws InputError for a kind of file that we would garble.
  void choose_format(const std::string& path);

  bool is_file() const { return src_format != "lines" && src_format != "auto"; }

  // Whether the user has asked for anything that takes a line apart.
  bool takes_lines_apart() const {
    return is_file() || split_sentences.value_or(false) || inline_tags || !protect.empty() ||
           !protect_pattern.empty() || !glossary.empty();
  }

  bool operator==(const DocumentOptions&) const = default;
};

}  // namespace onmt
