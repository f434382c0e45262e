#pragma once

#include <string_view>

#include "onmt/base/error.h"

namespace onmt {

// Warns, once for each kind, of a line that is no plain sentence, and names the flag for it.
class InputHints {
 public:
  void look_at(std::string_view line, const Location& at);

 private:
  bool told_of_sentences_ = false;
  bool told_of_markup_ = false;
};

}  // namespace onmt
