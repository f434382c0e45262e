#pragma once

#include <string>
#include <string_view>

#include "onmt/text/sides.h"

namespace onmt {

// Without the spaces and quotes around it, and with ASCII letters in lower case.
std::string column_key(std::string_view cell);

// Whether a cell reads like the heading of a column of text, as "source", "German" or "pt-BR" do.
bool is_column_name(std::string_view cell);

// Whether they say "target" and "source", or name these languages the other way round.
bool are_headings_reversed(const Sided<std::string_view>& headings,
                           const Sided<std::string>& languages);

}  // namespace onmt
