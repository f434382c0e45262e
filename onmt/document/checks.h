#pragma once

#include <string_view>

#include "onmt/document/notice.h"

namespace onmt {

// What looks wrong in a sentence's translation, whatever the languages are. `language` is the
// target's, which may write a number in words; it may be empty.
Notices check_translation(std::string_view source, std::string_view translation,
                          const std::string& language);

// For a summary, which may leave out whatever it likes.
Notices check_summary(std::string_view source, std::string_view summary);

}  // namespace onmt
