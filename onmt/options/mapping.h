#pragma once

#include <yaml-cpp/yaml.h>

#include <string>
#include <vector>

#include "onmt/options/problems.h"

namespace onmt {

// Never assign one entry to another: assigning a YAML::Node rewrites the document behind it.
struct Entry {
  std::string key;
  YAML::Node value;
  Location at;
};

// The entries of a YAML mapping in order, each key once, with `<<` merges applied. A repeated key
// is a warning if its value is the same and an error if not. Null is an empty mapping.
std::vector<Entry> entries_of(const YAML::Node& mapping, const Location& at, Problems& problems);

bool same_value(const YAML::Node& a, const YAML::Node& b);
void report_repeat(const Entry& first, const Entry& again, Problems& problems);

}  // namespace onmt
