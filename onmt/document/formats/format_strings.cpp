// gettext's own library knows these too, but its GPL would extend to our programs.

#include "onmt/document/formats/format_strings.h"

#include <algorithm>

#include "onmt/document/protection.h"

namespace onmt {
namespace {

const std::vector<FormatSyntax>& format_syntaxes() {
  // An argument's number or name, flags, width and precision.
  static const std::string kStart =
      R"(%%|%(?:\([^()]*\)|<[a-z_]\w*>)?(?:[-+ #',(<.*$\d]|\[\d+\])*)";
  static const std::string kBraces = R"(\{\{|\}\}|(\{(?:[^{}]++|(?1))*+\}))";
  static const std::vector<FormatSyntax> kAll{
      {"c objc", Regex(R"(%%|%[-+ #'I.*$\d]*(?:<PRI\w+>|[hlLqjzZt]*[A-Za-z@]))"), "%"},
      {"python perl php awk lua tcl elisp librep javascript go d ocaml modula2 sh-printf",
       Regex(kStart + R"((?:[hlL]{1,2}(?=[diouxX]))?[A-Za-z])"), "%"},
      {"ruby", Regex(kStart + R"((?:\{\w+\}|[A-Za-z]))"), "%"},
      {"java-printf", Regex(kStart + "[tT]?[A-Za-z]"), "%"},
      {"boost", Regex(R"(%\d+%|%\|[^|]*\||)" + kStart + "[hlL]*[A-Za-z]"), "%"},
      {"object-pascal", Regex(R"(%%|%[-:.*\d]*[A-Za-z])"), "%"},
      {"gcc-internal gfc-internal",
       Regex(R"(%%|%<.*?%>|%[<>'{}]|%[q+#.*$\d]*(?:ll?|[wzt](?=[diuox]))?[A-Za-z@])"), "%"},
      {"qt qt-plural kde kde-kuit", Regex(R"(%L?(?:\d\d?|n))")},
      {"smalltalk ycp", Regex(R"(%%|%\d)"), "%"},
      {"lisp scheme", Regex(R"((?s)~(?:[-+\d,#vV]|'.)*[:@]*(?:/[^/\s]+/|.))"), "~"},
      {"python-brace csharp c++ rust", Regex(kBraces), "{}"},
      {"perl-brace", Regex(R"(\{\w+\})")},
      {"java", Regex(R"('[{}][^']*'|(\{(?:[^{}]++|(?1))*+\}))"), "'"},
      {"sh", Regex(R"(\$(?:[A-Za-z_]\w*|\{\w+\}))")}};
  return kAll;
}

}  // namespace

const FormatSyntax* FormatSyntax::of_flags(std::string_view flags) {
  static const Regex kFlag(R"([,=\s](?!no-|impossible-)(?:possible-)?\K[\w+-]+(?=-format\b))");
  for (const TextRange& flag : kFlag.find_all(flags)) {
    for (const FormatSyntax& syntax : format_syntaxes()) {
      if (std::ranges::count(split_words(syntax.names), flag.of(flags)) > 0) return &syntax;
    }
  }
  return nullptr;
}

std::string FormatSyntax::escaped(std::string_view text) const {
  std::string result;
  for (const char c : text) result.append(doubled.find(c) == std::string_view::npos ? 1 : 2, c);
  return result;
}

bool FormatSyntax::has_same_directives(std::string_view source,
                                       std::string_view translation) const {
  // Those that must keep their order come first.
  const auto directives_of = [&](std::string_view text) {
    Tokens all;
    for (const TextRange& range : directive.find_all(text)) all.emplace_back(range.of(text));
    std::erase_if(all,
                  [](const std::string& each) { return each.size() == 2 && each[0] == each[1]; });
    std::ranges::sort(std::ranges::stable_partition(all, is_positional));
    return all;
  };
  return directives_of(source) == directives_of(translation);
}

}  // namespace onmt
