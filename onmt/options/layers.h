#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "onmt/options/mapping.h"
#include "onmt/options/option.h"

namespace onmt {

constexpr int kMaxExtendsDepth = 16;

// The keys of one source of settings: the command line, a file or a recipe.
struct Layer {
  Origin::Kind kind;
  std::vector<Entry> entries;
  bool is_eoles = false;

  // Null unless the key is there with a value.
  const Entry* find(std::string_view key) const;
};

// Strongest first.
using Layers = std::vector<Layer>;

const Entry* find_entry(const Layers& layers, std::string_view key);

// Throws InputError if the file cannot be read or is not YAML.
Layer read_layer(const std::string& path, Problems& problems);

// Appends the file or recipe that an `extends` entry names, then all that this extends in turn.
// Throws InputError for a cycle or a name that leads nowhere.
void append_extended(const Entry& extends, Layers& layers, Problems& problems);

}  // namespace onmt
