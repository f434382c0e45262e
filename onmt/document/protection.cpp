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
      R"(%%(*SKIP)(*FAIL)|%(?:\d+\$|\([^()\s]+\))?[-+#0'I]*(?:\d+|\*(?:\d+\$)?)?)"
      R"((?:\.(?:\d+|\*(?:\d+\$)?))?(?:hh|ll|[hlLqjzt])?)";
  static const std::vector<SpanPattern> kPatterns{
      {SpanKind::printf, Regex("%%"), StandIn::percent_sign},
      {SpanKind::printf, Regex(kConversion + R"((?:[diufFeEgG]|<PRI\w+>))"), StandIn::number},
      {SpanKind::printf, Regex(kConversion + R"([oxXaAcspnmr@]|%L?[1-9]\d?(?![\d$]|\.\d))"),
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

bool has_digits(const ProtectedSpan& span) {
  return span.stand_in != StandIn::nothing && span.stand_in != StandIn::percent_sign;
}

// A stand-in would run together with digits beside it, and could not be found again.
void take_in_digits(std::string_view text, ProtectedSpan& span) {
  static const Regex kBefore(R"((?:X|X?(?:[0-9]+[.,:]?)+)$)");
  static const Regex kAfter(R"(^(?:[.,:]?[0-9]+)+)");
  constexpr std::size_t kReach = 16;
  const std::size_t start = span.range.begin - std::min(span.range.begin, kReach);
  const auto before = kBefore.find(TextRange{start, span.range.begin}.of(text));
  const auto after = kAfter.find(text.substr(span.range.end));
  if (!before.empty()) span.range.begin -= before[0].size();
  if (!after.empty()) span.range.end += after[0].size();
  if (!before.empty() || !after.empty()) span.stand_in = StandIn::code;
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
  static const Regex kPositional(R"(^(?:%(?![%(]|\d+\$|L?\d+$)|\{(?:[:!].*)?\}$))");
  static const Regex kNumberJoint("^[.,:]?$");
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
  for (ProtectedSpan match : matches) {
    if (has_digits(match)) take_in_digits(text, match);
    const bool touches =
        !spans.empty() && has_digits(spans.back()) && has_digits(match) &&
        match.range.begin >= spans.back().range.end &&
        kNumberJoint.occurs_in(TextRange{spans.back().range.end, match.range.begin}.of(text));
    if (spans.empty() || (match.range.begin >= spans.back().range.end && !touches)) {
      spans.push_back(match);
    } else if (match.range.end > spans.back().range.end) {
      spans.back() = {{spans.back().range.begin, match.range.end},
                      StandIn::code,
                      spans.back().is_positional || match.is_positional};
    }
  }
  return spans;
}

}  // namespace onmt
