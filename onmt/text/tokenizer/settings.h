#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace onmt {

// The settings of the OpenNMT Tokenizer, under pyonmttok's names.
struct TokenizerSettings {
  enum class Mode {
    conservative,  // As aggressive, but "2,000", "e-mail" and "A4" stay whole.
    aggressive,    // Runs of letters, runs of digits, and each other character.
    character,
    space,
    none,  // Only placeholders are set apart.
  };

  Mode mode = Mode::none;
  std::string lang;  // Whose rules change case; empty for letter by letter.
  bool no_substitution = false;
  bool with_separators = false;
  bool allow_isolated_marks = false;
  bool support_prior_joiners = false;

  bool case_markup = false;
  bool soft_case_regions = false;

  std::string joiner = "￭";
  bool joiner_annotate = false;
  bool joiner_new = false;
  bool spacer_annotate = false;
  bool spacer_new = false;
  bool preserve_placeholders = false;
  bool preserve_segmented_tokens = false;

  bool segment_case = false;
  bool segment_numbers = false;
  bool segment_alphabet_change = false;
  std::vector<int> segment_alphabet;  // ICU's script codes.

  // Reads a Python dict literal and refuses, by name, what we lack. `key` names it in messages.
  static TokenizerSettings parse(std::string_view kwargs, std::string_view key);
};

}  // namespace onmt
