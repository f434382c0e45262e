#pragma once

#include <span>
#include <string_view>

#include "onmt/options/problems.h"

namespace onmt {

// A name this close to a known one is taken for a misspelling of it.
constexpr int kTypoEdits = 2;

// Insertions, deletions, changes and swaps of neighbours that turn one name into the other, or
// kTypoEdits + 1 if it takes more. Letter case and dash against underscore cost nothing.
int edits_between(std::string_view a, std::string_view b);

struct KnownName {
  std::string_view name;
  bool changes_results = true;
};

// The nearest name within kTypoEdits, or null. A tie goes to one that changes results.
const KnownName* nearest(std::string_view name, std::span<const KnownName> known);

// A near miss of a name that changes results is an error. Any other unknown key is only a warning,
// since configs in the wild carry dead keys.
void report_unknown(std::string_view key, const Location& at, std::span<const KnownName> known,
                    Problems& problems);

}  // namespace onmt
