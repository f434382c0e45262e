#pragma once

#include <fmt/ranges.h>

#include "onmt/options/foreign_keys.h"
#include "onmt/options/render.h"

// The manual's tables of options, which `make docs` writes.
namespace onmt {

template <class Item>
using Groups = std::vector<std::pair<std::string, std::vector<Item>>>;

// Groups keep the order in which they were first met.
template <class Item>
void add_to_group(Groups<Item>& groups, const std::string& title, Item item) {
  const auto group = std::ranges::find(groups, title, &Groups<Item>::value_type::first);
  if (group == groups.end()) {
    groups.push_back({title, {std::move(item)}});
  } else {
    group->second.push_back(std::move(item));
  }
}

// Text between backticks is code already, where only a bar needs care.
inline std::string table_cell(std::string_view text) {
  std::string cell;
  bool in_code = false;
  for (const char c : text) {
    if (c == '`') in_code = !in_code;
    if (c == '|' || (!in_code && (c == '<' || c == '*'))) cell += '\\';
    cell += c;
  }
  return cell;
}

inline std::string accepted_values(const Option& option) {
  std::string text =
      option.choices.empty() ? option.type : fmt::format("`{}`", fmt::join(option.choices, "`, `"));
  if (const std::string bounds = option.range.str(); !bounds.empty()) text += ", " + bounds;
  return option.shape == Option::Shape::list ? "list: " + text : text;
}

inline std::string outcome(const ForeignKey& key) {
  switch (key.action) {
    case ForeignKey::Action::renamed:
      return fmt::format("Read as `{}{}{}`", key.new_name, key.new_value.empty() ? "" : ": ",
                         key.new_value);
    case ForeignKey::Action::ignored:
      return fmt::format("Accepted with a note: {}", key.reason);
    case ForeignKey::Action::refused:
      break;
  }
  return fmt::format("Refused when turned on: {}", key.reason);
}

// A table for each section, under third-level headings.
inline std::string markdown_reference(const OptionSet& options) {
  std::string text;
  for (const auto& [title, members] : sections(std::vector{&options})) {
    text += fmt::format("\n### {}\n\n| Option | Values | Default | Meaning |\n|---|---|---|---|\n",
                        title);
    for (const Option* option : members) {
      const std::string preset = option->has_default() ? '`' + option->default_text + '`' : "";
      text += fmt::format("| `{}` | {} | {} | {} |\n", option->name, accepted_values(*option),
                          table_cell(preset), table_cell(option->help));
    }
  }
  return text;
}

// The OpenNMT-py keys and values that none of `sets` declares, and what becomes of each.
inline std::string markdown_foreign_keys(std::span<const OptionSet* const> sets) {
  Groups<std::string> rows;
  for (const ForeignKey& key : foreign_keys()) {
    if (std::ranges::none_of(sets, [&](const OptionSet* set) { return set->find(key.name); })) {
      add_to_group(rows, outcome(key), std::string(key.name));
    }
  }
  for (const ForeignValue& value : foreign_values()) {
    add_to_group(rows, fmt::format("Refused: {}", value.reason),
                 fmt::format("{}: {}", value.name, value.value));
  }
  std::string text = "| Keys | What happens |\n|---|---|\n";
  for (const auto& [what, names] : rows) {
    text += fmt::format("| `{}` | {} |\n", fmt::join(names, "`, `"), what);
  }
  return text;
}

}  // namespace onmt
