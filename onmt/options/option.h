#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "onmt/base/error.h"
#include "onmt/options/problems.h"
#include "onmt/options/scalar.h"

namespace YAML {
class Node;
}

namespace onmt {

// Where an option's value came from.
struct Origin {
  enum class Kind { by_default, recipe, stored, file, command_line };

  Kind kind = Kind::by_default;
  Location at;  // Fit for a message: "run.yaml:7", "recipe base", "command line"; empty by default.

  std::string str() const { return kind == Kind::by_default ? "default" : at.str(); }
};

// The names of an enum's values. A value may have several; the first is the one written.
template <class T>
struct Choices {
  std::vector<std::pair<std::string, T>> names;

  const std::string& name_of(const T& value) const {
    for (const auto& [name, candidate] : names) {
      if (candidate == value) return name;
    }
    throw std::logic_error("an option holds a value that is not among its choices");
  }
};

template <class T>
Choices<T> one_of(std::vector<std::pair<std::string, T>> names) {
  return {std::move(names)};
}

// When a run that starts from a checkpoint takes the option's value from it, if the user gives
// none.
enum class Inherit { never, always, with_optimizer, on_resume };

// What happens if a resumed run gives the option another value than it had.
enum class OnResume {
  applies,              // From here on, with a note.
  unremarkable,         // It says how a run starts, so it is expected to differ.
  checkpoint_wins,      // With a warning.
  fixed,                // It is an error.
  fixed_with_adapters,  // It is an error in a LoRA run, where it decides which adapters exist.
  architecture,         // It describes the weights, so it is also checked on every train_from.
};

struct RunPolicy {
  Inherit inherit = Inherit::never;
  OnResume on_resume = OnResume::applies;
};

// One declared option: its description, and a type-erased way into the field that holds it.
struct Option {
  enum class Shape { single, optional, list, custom };
  using Words = std::vector<std::string>;

  std::string name;
  std::string section;
  std::string help;
  Shape shape = Shape::single;
  std::string type;  // "boolean", "integer", "number", "text", "size", "choice" or "mapping".
  Range range;
  Words choices;
  std::string default_text;
  bool changes_results = true;
  RunPolicy policy;
  bool is_shorthand = false;
  bool may_be_path = true;
  bool is_python_dict = false;
  Origin origin;

  // Stores the words, or returns the first one that is not a valid value.
  std::function<std::optional<std::string>(const Words&)> store;
  std::function<Words()> words;

  // Instead of those two, for Shape::custom.
  std::function<void(const YAML::Node&, const Location&, Problems&)> read_node;
  std::function<YAML::Node()> write_node;

  // Marks an option that changes speed, memory or logging only. A near miss of its name is then a
  // warning rather than an error.
  Option& incidental() {
    changes_results = false;
    return *this;
  }

  // Instead of what its section says.
  Option& on_resume(OnResume rule) {
    policy.on_resume = rule;
    return *this;
  }

  // Marks an option that only spells another one differently, so that messages leave it out.
  Option& shorthand() {
    is_shorthand = true;
    return *this;
  }

  // Marks text that names no file, so that a leading ~/ is not the home folder.
  Option& verbatim() {
    may_be_path = false;
    return *this;
  }

  // Marks text that holds a Python dict, which may then also be written as a YAML mapping.
  Option& python_dict() {
    is_python_dict = true;
    return verbatim();
  }

  bool has_default() const {
    return default_text != "null" && default_text != "\"\"" && default_text != "[]" &&
           default_text != "{}";
  }
  bool is_switch() const { return type == "boolean" && shape != Shape::list; }

  // What a valid value looks like, as in "a whole number, at least 1".
  std::string expected() const;

  // The value as one line of canonical YAML.
  std::string text() const;

  // Takes a value, or records why not. Null empties an optional field and leaves others alone.
  void read(const YAML::Node& value, const Origin& from, Problems& problems);
};

namespace option_detail {

template <class T>
constexpr const char* type_name() {
  if constexpr (std::is_same_v<T, bool>) return "boolean";
  if constexpr (std::is_same_v<T, ByteSize>) return "size";
  if constexpr (std::is_integral_v<T>) return "integer";
  return std::is_floating_point_v<T> ? "number" : "text";
}

template <class T>
void describe(Option& option, const Range& range) {
  option.type = type_name<T>();
  option.range = range;
}

template <class T>
bool parse(const std::string& word, T& value, const Range& range) {
  if (!scalar::parse(word, value)) return false;
  if constexpr (std::is_arithmetic_v<T>) return range.contains(static_cast<double>(value));
  if constexpr (std::is_same_v<T, ByteSize>)
    return range.contains(static_cast<double>(value.bytes));
  return true;
}

template <class T>
std::string print(const T& value, const Range&) {
  return scalar::print(value);
}

template <class T>
void describe(Option& option, const Choices<T>& choices) {
  option.type = "choice";
  for (const auto& choice : choices.names) option.choices.push_back(choice.first);
}

template <class T>
bool parse(const std::string& word, T& value, const Choices<T>& choices) {
  for (const auto& [name, candidate] : choices.names) {
    if (name != word) continue;
    value = candidate;
    return true;
  }
  return false;
}

template <class T>
std::string print(const T& value, const Choices<T>& choices) {
  return scalar::print(choices.name_of(value));
}

// Every field is seen as a list of items.
template <class T>
struct Items {
  using Item = T;
  static constexpr auto kShape = Option::Shape::single;
  static std::vector<T> get(const T& field) { return {field}; }
  static T make(std::vector<T> items) { return items.front(); }
};

template <class T>
struct Items<std::optional<T>> {
  using Item = T;
  static constexpr auto kShape = Option::Shape::optional;
  static std::vector<T> get(const std::optional<T>& field) {
    return field ? std::vector<T>{*field} : std::vector<T>{};
  }
  static std::optional<T> make(std::vector<T> items) {
    return items.empty() ? std::nullopt : std::optional<T>(items.front());
  }
};

template <class T>
struct Items<std::vector<T>> {
  using Item = T;
  static constexpr auto kShape = Option::Shape::list;
  static std::vector<T> get(const std::vector<T>& field) { return field; }
  static std::vector<T> make(std::vector<T> items) { return items; }
};

template <class Field, class Rule>
Option bind(Field& field, const Rule& rule) {
  using Item = typename Items<Field>::Item;
  Option option;
  option.shape = Items<Field>::kShape;
  describe<Item>(option, rule);
  option.store = [&field, rule](const Option::Words& words) -> std::optional<std::string> {
    std::vector<Item> items;
    for (const std::string& word : words) {
      Item item{};
      if (!parse(word, item, rule)) return word;
      items.push_back(item);
    }
    field = Items<Field>::make(std::move(items));
    return std::nullopt;
  };
  option.words = [&field, rule] {
    Option::Words words;
    for (const auto& item : Items<Field>::get(field)) words.push_back(print<Item>(item, rule));
    return words;
  };
  return option;
}

}  // namespace option_detail
}  // namespace onmt
