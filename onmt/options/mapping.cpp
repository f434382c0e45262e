#include "onmt/options/mapping.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "onmt/options/scalar.h"
#include "onmt/options/yaml.h"

namespace onmt {
namespace {

// 0.1, "0.10" and [1e-1] all say the same.
}  // namespace

bool same_value(const YAML::Node& a, const YAML::Node& b) {
  const auto left = scalars(a);
  const auto right = scalars(b);
  if (!left || !right) return one_line(a) == one_line(b);
  return std::ranges::equal(*left, *right, [](const std::string& x, const std::string& y) {
    const auto equal_as = [&](auto first) {
      auto second = first;
      return scalar::parse(x, first) && scalar::parse(y, second) && first == second;
    };
    return x == y || equal_as(0.0) || equal_as(false);
  });
}

void report_repeat(const Entry& first, const Entry& again, Problems& problems) {
  const std::string where = first.at.line > 0 ? fmt::format(" from line {}", first.at.line) : "";
  if (same_value(first.value, again.value)) {
    problems.warning(again.at, fmt::format("'{}' is repeated{}", excerpt(again.key), where));
  } else {
    problems.error(again.at,
                   fmt::format("'{}' is repeated{} with another value ({}, now {}); keep one",
                               excerpt(again.key), where, excerpt(one_line(first.value)),
                               excerpt(one_line(again.value))));
  }
}

std::vector<Entry> entries_of(const YAML::Node& mapping, const Location& at, Problems& problems) {
  if (!mapping.IsMap()) {
    if (!mapping.IsNull()) {
      problems.error(
          at, fmt::format("expected 'key: value' lines, not '{}'", excerpt(one_line(mapping))));
    }
    return {};
  }

  std::vector<Entry> entries;
  std::map<std::string, Entry> latest;
  std::vector<YAML::Node> merged;
  for (const auto& item : mapping) {
    const Entry entry{item.first.IsScalar() ? item.first.Scalar() : one_line(item.first),
                      item.second, locate(item.first, at)};
    if (entry.key == "<<" && entry.value.IsSequence()) {
      for (const auto& other : entry.value) merged.push_back(other);
    } else if (entry.key == "<<") {
      merged.push_back(entry.value);
    } else {
      if (const auto earlier = latest.extract(entry.key)) {
        report_repeat(earlier.mapped(), entry, problems);
      } else {
        entries.push_back(entry);
      }
      latest.emplace(entry.key, entry);
    }
  }
  for (const YAML::Node& other : merged) {
    for (const Entry& entry : entries_of(other, locate(other, at), problems)) {
      if (latest.emplace(entry.key, entry).second) entries.push_back(entry);
    }
  }
  return entries;
}

}  // namespace onmt
