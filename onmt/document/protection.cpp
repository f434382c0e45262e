#include "onmt/document/protection.h"

#include <fmt/format.h>

#include "onmt/options/yaml.h"

namespace onmt {
namespace {

using StandIn = ProtectedSpan::StandIn;

struct SpanPattern {
  SpanKind kind;
  Regex regex;
  StandIn stand_in;
};

// The space is left out of printf's flags, since "50% of" is far commoner than "% o".
const std::vector<SpanPattern>& span_patterns() {
  static const std::string kConversion =
      R"(%%(*SKIP)(*FAIL)|%(?:\d+\$|\(\w+\))?[-+#0']*(?:\d+|\*)?(?:\.(?:\d+|\*))?(?:hh|ll|[hlLqjzt])?)";
  static const std::vector<SpanPattern> kPatterns{
      {SpanKind::printf, Regex("%%"), StandIn::percent_sign},
      {SpanKind::printf, Regex(kConversion + R"((?:[diufFeEgG]|<PRI\w+>))"), StandIn::number},
      {SpanKind::printf, Regex(kConversion + R"([oxXaAcspnmr@]|%[1-9](?![\w$.]\w))"),
       StandIn::code},
      {SpanKind::braces, Regex(R"([$%#]?(\{(?:[^{}\n]++|(?1))*+\}))"), StandIn::code},
      {SpanKind::urls,
       Regex(R"((?i)(?<![a-z])(?:[a-z][a-z0-9+]{1,15}://|www\.))"
             R"((?:[^\s<>"()“”«»，。、（）]|\([^\s()]*\))+(?<![.,;:!?'’\]]))"),
       StandIn::code},
      {SpanKind::emails, Regex(R"((?<![\w.+%-])[\w.+%-]++@[\w-]+(?:\.[\w-]+)+)"), StandIn::code},
      {SpanKind::numbers, Regex(R"(\d++(?:[.,:]\d++)*+)"), StandIn::itself},
      {SpanKind::emoji,
       Regex(R"((?:(?=[\p{Extended_Pictographic}\p{Regional_Indicator}]|.\x{FE0F}?\x{20E3})\X)++)"),
       StandIn::nothing}};
  return kPatterns;
}

}  // namespace

const Choices<SpanKind>& span_kind_names() {
  static const auto kNames = one_of<SpanKind>({{"printf", SpanKind::printf},
                                               {"braces", SpanKind::braces},
                                               {"urls", SpanKind::urls},
                                               {"emails", SpanKind::emails},
                                               {"numbers", SpanKind::numbers},
                                               {"emoji", SpanKind::emoji},
                                               {"all", SpanKind::all}});
  return kNames;
}

Protection::Protection(const std::vector<SpanKind>& kinds,
                       const std::vector<std::string>& patterns) {
  for (const std::string& pattern : patterns) {
    try {
      patterns_.emplace_back(Regex(pattern), StandIn::code);
    } catch (const std::invalid_argument& error) {
      throw InputError(fmt::format("protect_pattern '{}' is no regular expression: {}",
                                   excerpt(pattern), error.what()));
    }
  }
  if (kinds.empty()) return;
  for (const SpanPattern& pattern : span_patterns()) {
    if (std::ranges::count(kinds, pattern.kind) + std::ranges::count(kinds, SpanKind::all) > 0)
      patterns_.emplace_back(pattern.regex, pattern.stand_in);
  }
}

std::vector<ProtectedSpan> Protection::find(std::string_view text) const {
  static const Regex kPositional(R"(^(?:%(?![%(]|\d+\$|\d$)|\{(?:[:!].*)?\}$))");
  std::vector<ProtectedSpan> matches;
  for (const auto& [regex, stand_in] : patterns_) {
    try {
      for (const TextRange& range : regex.find_all(text))
        matches.push_back({range, stand_in, kPositional.occurs_in(range.of(text))});
    } catch (const std::runtime_error& error) {
      throw InputError(fmt::format("a pattern to protect cannot be matched: {}", error.what()));
    }
  }
  std::ranges::stable_sort(matches, {}, [](const ProtectedSpan& span) {
    return std::pair(span.range.begin, ~span.range.end);  // The longer of two comes first.
  });
  std::vector<ProtectedSpan> spans;
  for (const ProtectedSpan& match : matches) {
    if (spans.empty() || match.range.begin >= spans.back().range.end) {
      spans.push_back(match);
    } else if (match.range.end > spans.back().range.end) {
      spans.back().range.end = match.range.end;
      spans.back().stand_in = StandIn::code;
    }
  }
  return spans;
}

}  // namespace onmt
