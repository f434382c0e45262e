#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "onmt/base/error.h"

namespace onmt {

// The lines of a file that have one kind of fault.
struct LineFaults {
  std::int64_t count = 0;
  std::int64_t first_line = 0;

  void note_if(bool faulty, std::int64_t line) {
    if (faulty && count++ == 0) first_line = line;
  }

  // A few are damage. More than one line in twenty means that the file is of another kind.
  bool are_the_rule(std::int64_t lines) const {
    return count > 0 && (count == lines || (count >= 5 && count * 20 > lines));
  }

  // `what` goes on from "3 of 100 lines, starting with this one,".
  std::string message(const std::string& file, std::int64_t lines, std::string_view what) const {
    return fmt::format("{}: {} of {} lines, starting with this one, {}",
                       Location{file, first_line}.str(), count, lines, what);
  }
};

}  // namespace onmt
