#include "onmt/options/spelling.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "onmt/options/yaml.h"

namespace onmt {
namespace {

bool same(char a, char b) {
  const auto fold = [](char c) {
    return c == '-' ? '_' : c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
  };
  return fold(a) == fold(b);
}

// With so small a budget, trying each edit at the first difference beats filling a table.
int edits_within(std::string_view a, std::string_view b, int budget) {
  const auto common = std::ranges::mismatch(a, b, same).in1 - a.begin();
  a.remove_prefix(common);
  b.remove_prefix(common);
  if (a.empty() || b.empty()) return std::min<int>(a.size() + b.size(), budget + 1);
  if (budget == 0) return 1;

  const auto after = [&](std::size_t from_a, std::size_t from_b) {
    return 1 + edits_within(a.substr(from_a), b.substr(from_b), budget - 1);
  };
  const int best = std::min({after(1, 0), after(0, 1), after(1, 1)});
  const bool swapped = a.size() > 1 && b.size() > 1 && same(a[0], b[1]) && same(a[1], b[0]);
  return swapped ? std::min(best, after(2, 2)) : best;
}

}  // namespace

int edits_between(std::string_view a, std::string_view b) { return edits_within(a, b, kTypoEdits); }

const KnownName* nearest(std::string_view name, std::span<const KnownName> known) {
  const KnownName* best = nullptr;
  std::pair best_rank(kTypoEdits + 1, false);
  for (const KnownName& candidate : known) {
    const std::pair rank(edits_between(name, candidate.name), !candidate.changes_results);
    if (rank < best_rank) {
      best = &candidate;
      best_rank = rank;
    }
  }
  return best;
}

void report_unknown(std::string_view key, const Location& at, std::span<const KnownName> known,
                    Problems& problems) {
  const std::string unknown = fmt::format("unknown option '{}'", excerpt(key));
  const KnownName* meant = nearest(key, known);
  if (meant == nullptr) {
    problems.warning(at, unknown + " is ignored");
  } else if (meant->changes_results) {
    problems.error(at, fmt::format("{}; did you mean '{}'?", unknown, meant->name));
  } else {
    problems.warning(at, fmt::format("{} is ignored; did you mean '{}'?", unknown, meant->name));
  }
}

}  // namespace onmt
