#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "onmt/base/error.h"

namespace YAML {
class Node;
}

namespace onmt {

// Stands for the file in the Location of a flag.
constexpr const char* kCommandLine = "command line";

constexpr std::int64_t kMaxYamlBytes = 1'000'000;
constexpr int kMaxYamlDepth = 32;
constexpr std::int64_t kMaxYamlValues = 200'000;

// Parses one document. The limits count an alias as a copy of what it names. A `source` with a
// line number, or the command line, is not a file of its own, so errors point at it as a whole.
YAML::Node parse_yaml(const std::string& text, const Location& source);

// The line on which `node` starts, within the file of `parent`.
Location locate(const YAML::Node& node, const Location& parent);

// A scalar as a list of one, or a list of scalars; nothing for anything else.
std::optional<std::vector<std::string>> scalars(const YAML::Node& node);

// Canonical YAML in flow style.
std::string one_line(const YAML::Node& node);

// As Python would print what it had read from this YAML.
std::string python_literal(const YAML::Node& node);

// The start of the user's text, safe to print in a message.
std::string excerpt(std::string_view text);

}  // namespace onmt
