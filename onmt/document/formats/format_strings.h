#pragma once

#include "onmt/text/regex.h"
#include "onmt/text/words.h"

namespace onmt {

// How one programming language writes its format strings. A gettext entry's flag names it.
struct FormatSyntax {
  // Null if the flags, as in "#, fuzzy, c-format", name none.
  static const FormatSyntax* of_flags(std::string_view flags);

  // Text as it must be written so that the program takes none of it for a directive.
  std::string escaped(std::string_view text) const;

  // Whether a program could fill in the one as it does the other.
  bool has_same_directives(std::string_view source, std::string_view translation) const;

  std::string_view names;  // Between spaces, and without "-format".
  Regex directive;
  std::string_view doubled = {};
};

}  // namespace onmt
