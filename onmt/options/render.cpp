#include "onmt/options/render.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <sstream>
#include <utility>

#include "onmt/options/foreign_keys.h"

namespace onmt {
namespace {

constexpr std::size_t kHelpWidth = 80;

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

Groups<const Option*> sections(std::span<const OptionSet* const> sets) {
  Groups<const Option*> groups;
  for (const OptionSet* set : sets) {
    for (const Option& option : set->all()) {
      add_to_group(groups, option.section.empty() ? "Options" : option.section, &option);
    }
  }
  return groups;
}

std::string wrap(const std::string& text, const std::string& indent) {
  std::istringstream words(text);
  std::string wrapped;
  std::string line;
  for (std::string word; words >> word;) {
    if (!line.empty() && line.size() + 1 + word.size() > kHelpWidth) {
      wrapped += std::exchange(line, "") + '\n';
    }
    line += (line.empty() ? indent : " ") + word;
  }
  return wrapped + line + '\n';
}

bool has_default(const Option& option) {
  const std::string& text = option.default_text;
  return text != "null" && text != "\"\"" && text != "[]" && text != "{}";
}

std::string placeholder(const Option& option) {
  if (option.is_switch()) return "";
  const std::string value = option.choices.empty()
                                ? fmt::format("<{}>", option.type)
                                : fmt::format("{{{}}}", fmt::join(option.choices, ","));
  return ' ' + value + (option.shape == Option::Shape::list ? " ..." : "");
}

// Text between backticks is code already, where only a bar needs care.
std::string table_cell(std::string_view text) {
  std::string cell;
  bool in_code = false;
  for (const char c : text) {
    if (c == '`') in_code = !in_code;
    if (c == '|' || (!in_code && (c == '<' || c == '*'))) cell += '\\';
    cell += c;
  }
  return cell;
}

std::string accepted_values(const Option& option) {
  std::string text =
      option.choices.empty() ? option.type : fmt::format("`{}`", fmt::join(option.choices, "`, `"));
  if (const std::string bounds = option.range.str(); !bounds.empty()) text += ", " + bounds;
  return option.shape == Option::Shape::list ? "list: " + text : text;
}

std::string outcome(const ForeignKey& key) {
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

}  // namespace

std::string help_text(std::string_view program, std::string_view summary,
                      std::span<const OptionSet* const> sets) {
  std::string text = fmt::format("Usage: {} [-option value ...]\n\n", program);
  text += wrap(std::string(summary), "");
  for (const auto& [title, options] : sections(sets)) {
    text += fmt::format("\n{}:\n", title);
    for (const Option* option : options) {
      std::string help = option->help;
      if (has_default(*option) && option->default_text != "false") {
        help += fmt::format(" Default: {}.", option->default_text);
      }
      text += fmt::format("  -{}{}\n{}", option->name, placeholder(*option), wrap(help, "      "));
    }
  }
  return text;
}

std::string completion_script(std::string_view program, std::span<const OptionSet* const> sets) {
  std::vector<std::string_view> names;
  std::string cases;
  for (const OptionSet* set : sets) {
    for (const Option& option : set->all()) {
      names.push_back(option.name);
      const auto values = option.is_switch() ? Option::Words{"true", "false"} : option.choices;
      if (values.empty()) continue;
      cases +=
          fmt::format("    -{0} | --{0}) words='{1}' ;;\n", option.name, fmt::join(values, " "));
    }
  }
  return fmt::format(R"sh(_{0}() {{
  local current=${{COMP_WORDS[COMP_CWORD]}} words= names='{1}'
  case ${{COMP_WORDS[COMP_CWORD - 1]}} in
{2}  esac
  case $current in
    --*) COMPREPLY=($(compgen -P -- -W "$names" -- "${{current#--}}")) ;;
    -*) COMPREPLY=($(compgen -P - -W "$names" -- "${{current#-}}")) ;;
    *) COMPREPLY=($(compgen -W "$words" -- "$current")) ;;
  esac
}}
complete -o default -F _{0} {0}
)sh",
                     program, fmt::join(names, " "), cases);
}

std::string markdown_reference(const OptionSet& options) {
  std::string text;
  for (const auto& [title, members] : sections(std::vector{&options})) {
    text += fmt::format("\n### {}\n\n| Option | Values | Default | Meaning |\n|---|---|---|---|\n",
                        title);
    for (const Option* option : members) {
      const std::string preset = has_default(*option) ? '`' + option->default_text + '`' : "";
      text += fmt::format("| `{}` | {} | {} | {} |\n", option->name, accepted_values(*option),
                          table_cell(preset), table_cell(option->help));
    }
  }
  return text;
}

std::string markdown_foreign_keys(std::span<const OptionSet* const> sets) {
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
