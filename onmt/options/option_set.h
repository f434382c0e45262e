#pragma once

#include <deque>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "onmt/options/option.h"

namespace onmt {

// Option name -> canonical YAML text.
using OptionValues = std::map<std::string, std::string>;

// The options of one program, bound to the fields that hold them, which must outlive the set:
//
//   void ModelOptions::describe(OptionSet& option) {
//     option.section("Model", {Inherit::always, OnResume::architecture});
//     option("heads", heads, at_least(1), "Attention heads.");
//     option("post_norm", post_norm, "Normalise after each residual sum.");
//   }
//
// A field is a bool, int, int64_t, double, std::string, ByteSize or enum, or a std::optional or
// std::vector of one. Its value when declared is its default.
class OptionSet {
 public:
  // Heads the options declared from here on, and gives them their policy.
  void section(std::string title, RunPolicy policy = {}) {
    section_ = std::move(title);
    policy_ = policy;
  }

  template <class Field>
  Option& operator()(std::string name, Field& field, std::string help) {
    return (*this)(std::move(name), field, Range{}, std::move(help));
  }

  // `rule` is at_least(), above(), within() or one_of(); for a list it holds for each entry.
  template <class Field, class Rule>
  Option& operator()(std::string name, Field& field, const Rule& rule, std::string help) {
    return add(std::move(name), option_detail::bind(field, rule), std::move(help));
  }

  // An option with a structure of its own. `read` replaces the whole value, and either adds to the
  // problems or throws InputError; mapping.h and read() below help it. It is never given null.
  Option& custom(std::string name,
                 std::function<void(const YAML::Node&, const Location&, Problems&)> read,
                 std::function<YAML::Node()> write, std::string help);

  // Whether the user wrote the option, in a file or as a flag. A recipe does not count.
  bool given(std::string_view name) const;
  const Origin& origin(std::string_view name) const;
  // The place to name in a message about the option; empty for a default.
  const Location& where(std::string_view name) const { return origin(name).at; }

  OptionValues values() const;

  // The inverse of values(), with `source` (a checkpoint's path, say) as the origin. Returns the
  // names that are not declared here. Throws InputError for bad values.
  std::vector<std::string> assign(const OptionValues& values,
                                  const std::string& source = "checkpoint");

  // Reads a plain mapping, such as one corpus of `data:`. Whole configs go through load_config().
  void read(const YAML::Node& mapping, const Location& at, Problems& problems);

  YAML::Node to_node() const;
  // A config file that gives the same values. Options left at their defaults are comments, since
  // writing one can have an effect of its own.
  std::string to_yaml(const std::string& indent = "") const;

  // Null if there is no such option.
  Option* find(std::string_view name);
  const Option* find(std::string_view name) const;

  // In order of declaration.
  const std::deque<Option>& all() const { return options_; }

 private:
  Option& add(std::string name, Option option, std::string help);

  std::string section_;
  RunPolicy policy_;
  std::deque<Option> options_;
  std::map<std::string, std::size_t, std::less<>> index_;
};

}  // namespace onmt
