#pragma once

#include <memory>
#include <string>
#include <string_view>

struct pcre2_real_code_8;

namespace onmt {

// A regular expression in PCRE2's syntax, over the characters of UTF-8 text. Threads can share one.
class Regex {
 public:
  // Throws std::invalid_argument for a malformed pattern.
  explicit Regex(std::string_view pattern);

  bool occurs_in(std::string_view text) const;

  // In the replacement, $1 stands for the first group.
  void replace_all(std::string& text, std::string_view replacement) const;

 private:
  std::shared_ptr<pcre2_real_code_8> code_;
};

}  // namespace onmt
