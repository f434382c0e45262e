#pragma once

#include <string>
#include <vector>

#include "onmt/options/option.h"
#include "onmt/text/regex.h"
#include "onmt/text/spelling.h"

namespace onmt {

enum class SpanKind { printf, braces, urls, emails, paths, code, numbers, emoji, all };

const Choices<SpanKind>& span_kind_names();

// A stretch of text that must come through unchanged.
struct ProtectedSpan {
  // What the model reads in its place.
  enum class StandIn { code, number, sign, itself, name, nothing };

  TextRange range;
  StandIn stand_in = StandIn::code;
  bool is_positional = false;
};

// As %s, ~A and {} are: a program fills them in from left to right.
bool is_positional(std::string_view placeholder);

// Finds the spans to protect. Threads can share one.
class Protection {
 public:
  // Throws InputError for a malformed pattern.
  Protection(const std::vector<SpanKind>& kinds, const std::vector<std::string>& patterns);

  // From left to right. Matches that overlap or touch become one span. Given the model's spelling,
  // it also finds all kinds but numbers, and whatever the model cannot read. `placeholders` are a
  // format's own.
  std::vector<ProtectedSpan> find(std::string_view text, const Spelling* guarded = nullptr,
                                  const Regex* placeholders = nullptr) const;

 private:
  std::vector<SpanKind> kinds_;
  std::vector<Regex> patterns_;
};

}  // namespace onmt
