#pragma once

#include <map>
#include <string>
#include <string_view>

#include "onmt/text/families/family.h"
#include "onmt/text/sides.h"
#include "onmt/text/words.h"

namespace onmt {

// The special tokens and language tags that go around a pair's pieces.
struct Affixes {
  Sided<Tokens> before;
  Sided<Tokens> after;
  std::string prompt;  // Text that is still to be cut, and then goes before the source.

  int size(Side side) const { return static_cast<int>(before[side].size() + after[side].size()); }
};

// One of the translation tasks that a T5 was trained for.
struct Task {
  Sided<std::string> languages;
  std::string prompt;
  std::map<std::string, std::string> search;  // Defaults for our search options.

  bool operator==(const Task&) const = default;
};

// How a pretrained model wants its text, besides its subword models.
struct PretrainedText {
  const Family* family = nullptr;
  Tokens language_tags;
  Tokens silent;  // Control tokens, which a translation's text leaves out.
  std::vector<Task> tasks;
  Sided<std::string> only_languages;  // Of a side that has one language, and so needs no tag.
  Tokens take_space_before;           // Added tokens that swallow the white space on that side.
  Tokens take_space_after;

  // The language that a token of this family names; empty if it is no tag.
  std::string_view language_of(std::string_view token) const;

  // Throws InputError, with the nearest names, unless the model knows the language on that side.
  std::string tag(const std::string& language, Side side) const;

  // The model's own code for the nearest language that it has on that side, be that for a tag or a
  // task. Empty if the side has only this language. Throws InputError likewise.
  std::string code_for(const std::string& language, Side side) const;

  // Null if the model has no tasks, or no language is given. Throws unless just one fits.
  const Task* task(const Sided<std::string>& languages) const;

  // Also throws if a language is empty that the model cannot do without.
  Affixes affixes(const Sided<std::string>& languages) const;

  bool operator==(const PretrainedText&) const = default;
};

}  // namespace onmt
