#include "onmt/options/option_set.h"

#include <fmt/format.h>

#include <stdexcept>

#include "onmt/options/mapping.h"
#include "onmt/options/spelling.h"
#include "onmt/options/yaml.h"

namespace onmt {
namespace {

// Mappings take a line for each key; everything else stays on its key's line.
std::string block(const std::string& key, const YAML::Node& value, const std::string& indent) {
  if (!value.IsMap() || value.size() == 0) {
    return fmt::format("{}{}: {}\n", indent, key, one_line(value));
  }
  std::string text = fmt::format("{}{}:\n", indent, key);
  for (const auto& item : value) text += block(one_line(item.first), item.second, indent + "  ");
  return text;
}

}  // namespace

Option& OptionSet::add(std::string name, Option option, std::string help) {
  if (!index_.emplace(name, options_.size()).second) {
    throw std::logic_error(fmt::format("option '{}' is declared twice", name));
  }
  option.name = std::move(name);
  option.policy = policy_;
  option.section = section_;
  option.help = std::move(help);
  option.default_text = option.text();
  return options_.emplace_back(std::move(option));
}

Option& OptionSet::custom(std::string name,
                          std::function<void(const YAML::Node&, const Location&, Problems&)> read,
                          std::function<YAML::Node()> write, std::string help) {
  Option option{.shape = Option::Shape::custom,
                .type = "mapping",
                .read_node = std::move(read),
                .write_node = std::move(write)};
  return add(std::move(name), std::move(option), std::move(help));
}

Option* OptionSet::find(std::string_view name) {
  const auto found = index_.find(name);
  return found == index_.end() ? nullptr : &options_[found->second];
}

const Option* OptionSet::find(std::string_view name) const {
  const auto found = index_.find(name);
  return found == index_.end() ? nullptr : &options_[found->second];
}

const Origin& OptionSet::origin(std::string_view name) const {
  const Option* option = find(name);
  if (option == nullptr) throw std::logic_error(fmt::format("option '{}' is not declared", name));
  return option->origin;
}

bool OptionSet::given(std::string_view name) const {
  const Origin::Kind kind = origin(name).kind;
  return kind == Origin::Kind::file || kind == Origin::Kind::command_line;
}

OptionValues OptionSet::values() const {
  OptionValues values;
  for (const Option& option : options_) values[option.name] = option.text();
  return values;
}

std::vector<std::string> OptionSet::assign(const OptionValues& values, const std::string& source) {
  const Origin from{Origin::Kind::stored, {source}};
  std::vector<std::string> unknown;
  Problems problems;
  for (const auto& [name, text] : values) {
    if (Option* option = find(name)) {
      option->read(parse_yaml(text, from.at), from, problems);
    } else {
      unknown.push_back(name);
    }
  }
  problems.throw_errors();
  return unknown;
}

void OptionSet::read(const YAML::Node& mapping, const Location& at, Problems& problems) {
  for (const Entry& entry : entries_of(mapping, at, problems)) {
    if (Option* option = find(entry.key)) {
      option->read(entry.value, {Origin::Kind::file, entry.at}, problems);
      continue;
    }
    std::vector<KnownName> known;
    known.reserve(options_.size());
    for (const Option& option : options_) known.push_back({option.name, option.changes_results});
    report_unknown(entry.key, entry.at, known, problems);
  }
}

YAML::Node OptionSet::to_node() const {
  YAML::Node node(YAML::NodeType::Map);
  for (const Option& option : options_) node[option.name] = YAML::Load(option.text());
  return node;
}

std::string OptionSet::to_yaml(const std::string& indent) const {
  std::string text;
  std::string_view section;
  for (const Option& option : options_) {
    if (option.section != section) {
      text += fmt::format("{}{}## {}\n", text.empty() ? "" : "\n", indent, option.section);
      section = option.section;
    }
    const std::string value = option.text();
    if (option.origin.kind == Origin::Kind::by_default && value == option.default_text) {
      text += fmt::format("{}# {}: {}\n", indent, option.name, value);
    } else if (option.shape == Option::Shape::custom) {
      text += block(option.name, option.write_node(), indent);
    } else {
      text += fmt::format("{}{}: {}\n", indent, option.name, value);
    }
  }
  return text;
}

}  // namespace onmt
