#pragma once

#include <functional>
#include <string>

#include "onmt/text/spelling.h"
#include "onmt/text/words.h"

namespace onmt {

// Holds the place of an <unk> in a translation's text. It is a noncharacter, which no text has.
inline constexpr std::string_view kUnknownLetter = "\uFDD0";

// Finds what the model meant where it wrote <unk> within a word, as for the Ä of "Ärzte".
class LetterRestorer {
 public:
  // The log-probability of each of these starts of the translation.
  using Scorer = std::function<std::vector<double>(const Tokens&)>;

  // `target` is the spelling of the side that the model writes. `language` may be empty.
  LetterRestorer(const Spelling& target, const std::string& language);

  // Returns how many it could not restore. Those then read <unk>.
  int restore(std::string& translation, std::string_view source, const Scorer& score) const;

 private:
  struct Letter {
    std::string text;
    std::string writable;  // What the model can write in its place, and so can judge.
    bool is_capital;
  };

  const Letter* likeliest(std::string_view before, std::string_view after,
                          const Scorer& score) const;

  const Spelling& target_;
  std::vector<Letter> letters_;  // Those of the language that the model cannot write.
};

}  // namespace onmt
