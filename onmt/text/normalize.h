#pragma once

#include <memory>
#include <optional>
#include <string>

#include "onmt/options/option_set.h"
#include "onmt/text/transform.h"

namespace onmt {

// The settings of OpenNMT-py's transform `normalize`, besides the languages.
struct NormalizeOptions {
  std::optional<bool> penn;
  std::optional<bool> norm_quote_commas;
  std::optional<bool> norm_numbers;
  std::optional<bool> pre_replace_unicode_punct;
  std::optional<bool> post_remove_control_chars;

  void describe(OptionSet& option);

  // Takes over whatever `changes` sets.
  void update(const NormalizeOptions& changes);

  // As one line of YAML, and back.
  std::string str() const;
  static NormalizeOptions parse(const std::string& yaml);

  bool operator==(const NormalizeOptions&) const = default;
};

// Rewrites punctuation as Moses does. Languages are codes such as "de", and may be empty.
std::unique_ptr<Transform> make_normalize(const NormalizeOptions& options,
                                          const Sided<std::string>& languages);

}  // namespace onmt
