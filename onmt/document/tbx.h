#pragma once

#include "onmt/base/text_source.h"
#include "onmt/text/sides.h"
#include "onmt/text/words.h"

namespace onmt {

// A TermBase eXchange file, of TBX 2 or 3.
class Termbase {
 public:
  struct Entry {
    std::int64_t line;
    Tokens cells;  // A source term and its target term.
  };

  explicit Termbase(TextSource source);

  // Each source term of a concept goes with its preferred target term, and never with a deprecated
  // one. The languages may be empty if the file has just two.
  std::vector<Entry> entries(Sided<std::string> languages) const;

 private:
  struct Term {
    std::int64_t concept_number;
    std::int64_t line;
    std::string language;
    std::string text;
    std::string status;
  };

  Sided<std::string> choose_languages(Sided<std::string> wanted) const;

  std::string name_;
  std::string main_language_;
  std::vector<Term> terms_;
};

}  // namespace onmt
