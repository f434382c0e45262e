#pragma once

#include <optional>
#include <string>
#include <vector>

#include "onmt/base/error.h"

namespace onmt {

// Which of a gettext message's translations serves each number.
class PluralForms {
 public:
  // From a header's "nplurals=2; plural=(n != 1);". Throws InputError if that is malformed.
  PluralForms(std::string rule, const Location& at);

  // Nothing for a language whose rule we do not have.
  static std::optional<PluralForms> of_language(const std::string& language);

  const std::string& rule() const { return rule_; }
  int count() const { return count_; }
  int form_of(int number) const { return forms_.at(number); }
  bool serves_one_alone(int form) const;

 private:
  std::string rule_;
  int count_ = 0;
  std::vector<int> forms_;  // For the numbers that msgfmt tries.
};

}  // namespace onmt
