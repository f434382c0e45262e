#include "onmt/options/flags.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <optional>

#include "onmt/options/foreign_keys.h"
#include "onmt/options/spelling.h"
#include "onmt/options/yaml.h"

namespace onmt {
namespace {

// Each stands for the first of its long names that the program has.
constexpr std::array<std::pair<std::string_view, std::string_view>, 8> kShortForms = {
    {{"h", "help"},
     {"c", "config"},
     {"m", "model"},
     {"m", "models"},
     {"o", "output"},
     {"f", "format"},
     {"f", "fp32"},
     {"q", "quantization"}}};

struct Flag {
  std::string name;
  std::vector<std::string> values;
};

// "-", "-1" and "- text" are values.
bool is_flag(std::string_view word) {
  double number = 0;
  return word.size() > 1 && word.front() == '-' && !scalar::parse(word, number) &&
         word.substr(0, word.find('=')).find(' ') == std::string_view::npos;
}

std::vector<Flag> split(std::span<const std::string> arguments, Problems& problems) {
  std::vector<Flag> flags;
  for (std::string_view word : arguments) {
    if (is_flag(word)) {
      word.remove_prefix(word.starts_with("--") ? 2 : 1);
      const auto equals = word.find('=');
      Flag& flag = flags.emplace_back(Flag{std::string(word.substr(0, equals))});
      std::ranges::replace(flag.name, '-', '_');
      if (equals != std::string_view::npos) flag.values.emplace_back(word.substr(equals + 1));
    } else if (!flags.empty()) {
      flags.back().values.emplace_back(word);
    } else {
      problems.error({kCommandLine},
                     fmt::format("'{}' needs a flag before it; see -help", excerpt(word)));
    }
  }
  return flags;
}

class FlagNames {
 public:
  FlagNames(std::span<const OptionSet* const> own, std::span<const std::string_view> others)
      : own_(own), others_(others) {}

  const Option* option(std::string_view name) const {
    for (const OptionSet* set : own_) {
      if (const Option* found = set->find(name)) return found;
    }
    return nullptr;
  }

  std::optional<std::string> expand(const std::string& name, Problems& problems) const {
    if (option(name) != nullptr) return name;
    for (const auto& [letter, full] : kShortForms) {
      if (name == letter && option(full) != nullptr) return std::string(full);
    }

    std::vector<KnownName> known;
    std::vector<std::string_view> longer;
    for (const OptionSet* set : own_) {
      for (const Option& candidate : set->all()) {
        known.push_back({candidate.name});
        if (!name.empty() && candidate.name.starts_with(name)) longer.push_back(candidate.name);
      }
    }
    // Another program's name that is also an abbreviation, like -gpu in training, could mean
    // either.
    const bool elsewhere = std::ranges::find(others_, name) != others_.end();
    if (elsewhere && (longer.empty() || find_foreign_key(name) != nullptr)) return name;
    if (!elsewhere && longer.size() == 1) return std::string(longer.front());

    std::string advice = "see -help";
    if (!longer.empty()) {
      advice = fmt::format("did you mean -{}?", fmt::join(longer, " or -"));
    } else if (const KnownName* meant = nearest(name, known)) {
      advice = fmt::format("did you mean -{}?", meant->name);
    }
    problems.error({kCommandLine},
                   fmt::format("{} flag '-{}'; {}", longer.empty() ? "unknown" : "ambiguous",
                               excerpt(name), advice));
    return std::nullopt;
  }

 private:
  std::span<const OptionSet* const> own_;
  std::span<const std::string_view> others_;
};

YAML::Node to_node(const Flag& flag, const Option* option) {
  const auto shape = option == nullptr ? Option::Shape::single : option->shape;
  if (shape == Option::Shape::list || flag.values.size() > 1) return YAML::Node(flag.values);
  if (flag.values.empty()) {
    // A bare -tgt_prefix is the switch of OpenNMT-py 2.
    if (option == nullptr || option->is_switch() || flag.name == "tgt_prefix")
      return YAML::Node(true);
    throw InputError({kCommandLine},
                     fmt::format("'-{}' needs a value: {}", flag.name, option->expected()));
  }
  const std::string& value = flag.values.front();
  return shape == Option::Shape::custom ? parse_yaml(value, {kCommandLine}) : YAML::Node(value);
}

}  // namespace

Layer parse_flags(std::span<const std::string> arguments, std::span<const OptionSet* const> own,
                  std::span<const std::string_view> others, Problems& problems) {
  const FlagNames names(own, others);
  std::vector<Flag> flags;
  for (Flag& flag : split(arguments, problems)) {
    const auto name = names.expand(flag.name, problems);
    if (!name) continue;
    const auto earlier = std::ranges::find(flags, *name, &Flag::name);
    if (earlier == flags.end()) {
      flags.push_back({*name, std::move(flag.values)});
    } else {
      // Scripts override a common set of flags by appending to it.
      problems.warning({kCommandLine},
                       fmt::format("'-{}' is repeated; the last one counts", *name));
      earlier->values = std::move(flag.values);
    }
  }

  Layer layer{Origin::Kind::command_line};
  for (const Flag& flag : flags) {
    try {
      layer.entries.push_back({flag.name, to_node(flag, names.option(flag.name)), {kCommandLine}});
    } catch (const InputError& error) {
      problems.error({}, error.what());
    }
  }
  return layer;
}

}  // namespace onmt
