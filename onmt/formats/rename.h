#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace onmt {

// One line of a dictionary from our parameter names to another toolkit's.
struct Renaming {
  std::string_view ours;                 // Any part of a name.
  std::vector<std::string_view> theirs;  // Several, where we fuse what they store apart.
};

// Applies each line in turn, wherever it matches.
inline std::vector<std::string> rename(const std::string& name,
                                       std::span<const Renaming> dictionary) {
  std::vector<std::string> names{name};
  for (const auto& [ours, theirs] : dictionary) {
    std::vector<std::string> renamed;
    for (const std::string& current : names) {
      const std::size_t at = current.find(ours);
      if (at == std::string::npos) {
        renamed.push_back(current);
        continue;
      }
      for (const std::string_view part : theirs) {
        renamed.push_back(std::string(current).replace(at, ours.size(), part));
      }
    }
    names = std::move(renamed);
  }
  return names;
}

}  // namespace onmt
