#include "onmt/options/flags.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <boost/program_options.hpp>
#include <optional>

#include "onmt/options/foreign_keys.h"
#include "onmt/options/spelling.h"
#include "onmt/options/yaml.h"

namespace onmt {
namespace {

namespace po = boost::program_options;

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

// A program's flags, as Boost knows them. Each takes any number of values, since an option checks
// its own values in the same way for YAML and for flags.
class FlagParser {
 public:
  FlagParser(std::span<const OptionSet* const> own, std::span<const std::string_view> others)
      : own_(own), others_(others) {
    for (const OptionSet* set : own) {
      for (const Option& declared : set->all()) {
        if (option(declared.name) != &declared) continue;  // An earlier set has this name.
        description_.add_options()(declared.name.c_str(),
                                   po::value<Option::Words>()->multitoken()->zero_tokens());
      }
    }
  }

  const Option* option(std::string_view name) const {
    for (const OptionSet* set : own_) {
      if (const Option* found = set->find(name)) return found;
    }
    return nullptr;
  }

  // Each flag as it was typed, with its values. Boost would stop at the first abbreviation that is
  // ambiguous, and we report every mistake, so `expand` takes those one by one.
  std::vector<Flag> parse(std::span<const std::string> arguments, Problems& problems) const {
    namespace style = po::command_line_style;
    const po::parsed_options parsed =
        po::command_line_parser(std::vector(arguments.begin(), arguments.end()))
            .options(description_)
            .style(style::allow_long | style::long_allow_adjacent | style::long_allow_next)
            .extra_style_parser(respell)
            .allow_unregistered()
            .run();
    std::vector<Flag> flags;
    for (const po::option& found : parsed.options) {
      if (!found.string_key.empty()) {
        flags.push_back({found.string_key, found.value});
      } else if (!flags.empty()) {
        flags.back().values.push_back(found.value.front());  // Of a flag that Boost did not know.
      } else {
        problems.error({kCommandLine}, fmt::format("'{}' needs a flag before it; see -help",
                                                   excerpt(found.value.front())));
      }
    }
    return flags;
  }

  // The full name of a short form or an abbreviation.
  std::optional<std::string> expand(const std::string& name, Problems& problems) const {
    if (option(name) != nullptr) return name;
    for (const auto& [letter, full] : kShortForms) {
      if (name == letter && option(full) != nullptr) return std::string(full);
    }
    const std::vector<std::string> longer = completions(name);
    // Another program's name that is also an abbreviation, like -gpu in training, could mean
    // either.
    const bool elsewhere = std::ranges::find(others_, name) != others_.end();
    if (elsewhere && (longer.empty() || find_foreign_key(name) != nullptr)) return name;
    if (!elsewhere && longer.size() == 1) return longer.front();

    std::vector<KnownName> known;
    for (const auto& declared : description_.options()) known.push_back({declared->long_name()});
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
  // Boost asks this of each word first. It takes the spellings that Boost lacks: values that start
  // with a dash, one dash before any name, dashes for underscores, and nothing after an equals
  // sign.
  static std::vector<po::option> respell(std::vector<std::string>& words) {
    const std::string word = words.front();
    po::option taken;
    if (is_flag(word)) {
      const std::size_t equals = word.find('=');
      std::string name = word.substr(0, equals).substr(word.starts_with("--") ? 2 : 1);
      std::ranges::replace(name, '-', '_');
      taken.string_key = name.empty() ? "-" : name;
      if (equals != std::string::npos) taken.value = {word.substr(equals + 1)};
    } else {
      taken.value = {word};
    }
    taken.original_tokens = {word};
    words.erase(words.begin());
    return {taken};
  }

  std::vector<std::string> completions(const std::string& name) const {
    try {
      const po::option_description* only = description_.find_nothrow(name, /*approx=*/true);
      return only ? std::vector{only->long_name()} : std::vector<std::string>();
    } catch (const po::ambiguous_option& several) {
      // What it abbreviates in OpenNMT-py, as -beam does beam_size, it abbreviates here.
      std::vector<std::string> theirs = several.alternatives();
      std::erase_if(theirs, std::not_fn(is_shared_with_opennmt));
      return theirs.size() == 1 ? theirs : several.alternatives();
    }
  }

  std::span<const OptionSet* const> own_;
  std::span<const std::string_view> others_;
  po::options_description description_;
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
  const FlagParser names(own, others);
  std::vector<Flag> flags;
  for (Flag& flag : names.parse(arguments, problems)) {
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
