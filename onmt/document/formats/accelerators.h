#pragma once

#include <optional>
#include <span>

#include "onmt/document/passage.h"

namespace onmt {

// The mark in a program's label that makes a letter its key, as in "&Save" or GTK's "_Save". The
// model reads the label without it.
class Accelerator {
 public:
  // Whether some of a catalogue's messages have GTK's mark at the start of a word.
  static bool are_underscores(std::span<const std::string> messages);

  // Takes the mark out of the passage, if that has just one.
  static std::optional<Accelerator> take_from(Passage& passage, bool may_be_underscore);

  // Before the same letter if the translation has it, and otherwise before its first.
  Passage put_into(Passage translation) const;

 private:
  Accelerator(char mark, std::string letter) : mark_(mark), letter_(std::move(letter)) {}

  char mark_;
  std::string letter_;
};

}  // namespace onmt
