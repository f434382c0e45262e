#include "onmt/options/render.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <sstream>
#include <utility>

namespace onmt {
namespace {

constexpr std::size_t kHelpWidth = 80;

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

std::string placeholder(const Option& option) {
  if (option.is_switch()) return "";
  const std::string value = option.choices.empty()
                                ? fmt::format("<{}>", option.type)
                                : fmt::format("{{{}}}", fmt::join(option.choices, ","));
  return ' ' + value + (option.shape == Option::Shape::list ? " ..." : "");
}

}  // namespace

std::vector<OptionSection> sections(std::span<const OptionSet* const> sets) {
  std::vector<OptionSection> all;
  for (const OptionSet* set : sets) {
    for (const Option& option : set->all()) {
      const std::string title = option.section.empty() ? "Options" : option.section;
      const auto same = std::ranges::find(all, title, &OptionSection::title);
      (same != all.end() ? *same : all.emplace_back(title)).options.push_back(&option);
    }
  }
  return all;
}

std::string help_text(std::string_view program, std::string_view summary,
                      std::span<const OptionSet* const> sets) {
  std::string text = fmt::format("Usage: {} [-option value ...]\n\n", program);
  text += wrap(std::string(summary), "");
  for (const auto& [title, options] : sections(sets)) {
    text += fmt::format("\n{}:\n", title);
    for (const Option* option : options) {
      std::string help = option->help;
      if (option->has_default() && option->default_text != "false") {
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

}  // namespace onmt
