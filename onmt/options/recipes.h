#pragma once

#include <span>
#include <string_view>

namespace onmt {

// A built-in config for `extends`. It sets the model and the schedule, never data or devices.
struct Recipe {
  std::string_view name;
  std::string_view yaml;
};

std::span<const Recipe> recipes();

}  // namespace onmt
