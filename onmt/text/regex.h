#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "onmt/base/text_range.h"

struct pcre2_real_code_8;

namespace onmt {

// A regular expression in PCRE2's syntax, over the characters of UTF-8 text. Threads can share one.
class Regex {
 public:
  // Throws std::invalid_argument for a malformed pattern.
  explicit Regex(std::string_view pattern);

  bool occurs_in(std::string_view text) const;

  // The first match that starts at `from` or later: all of it, and then its first seven groups. A
  // group that took no part is empty. The list is empty if there is no match.
  std::vector<TextRange> find(std::string_view text, std::size_t from = 0) const;

  // The matches that are not empty, from left to right.
  std::vector<TextRange> find_all(std::string_view text) const;

  // In the replacement, $1 stands for the first group.
  void replace_all(std::string& text, std::string_view replacement) const;

 private:
  std::shared_ptr<pcre2_real_code_8> code_;
};

}  // namespace onmt
