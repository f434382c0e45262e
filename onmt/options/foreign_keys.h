#pragma once

#include <span>
#include <string_view>

namespace onmt {

// A key of OpenNMT-py, from 1.x to 3.5.1, that is not an option here. A declared option of the same
// name takes precedence.
struct ForeignKey {
  enum class Action {
    renamed,  // Read as `new_name`, with a note.
    ignored,  // Accepted with a note.
    refused,  // An error, but only if its value turns the feature on.
  };

  std::string_view name;
  Action action;
  std::string_view reason;
  std::string_view new_name;
  std::string_view new_value;  // For a switch that became one value of `new_name`.
  std::string_view harmless;   // Values that pass besides false, 0 and empty, between spaces.

  bool is_harmless(std::string_view value) const;
};

// A value that OpenNMT-py takes for one of our options, and we do not.
struct ForeignValue {
  std::string_view name;
  std::string_view value;
  std::string_view reason;
};

std::span<const ForeignKey> foreign_keys();
std::span<const ForeignValue> foreign_values();

// Whether OpenNMT-py 3.5.1 has this one of our options too.
bool is_shared_with_opennmt(std::string_view name);

// Null if not in the table.
const ForeignKey* find_foreign_key(std::string_view name);
const ForeignValue* find_foreign_value(std::string_view name, std::string_view value);

}  // namespace onmt
