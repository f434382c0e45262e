#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

namespace onmt {

// A place in one of the user's files.
struct Location {
  std::string file;
  std::int64_t line = 0;  // Counted from 1, as editors do; 0 means the whole file.

  std::string str() const { return line > 0 ? file + ":" + std::to_string(line) : file; }
};

// Something that the user can mend in their config or input. Programs exit with status 2.
class InputError : public std::runtime_error {
 public:
  explicit InputError(const std::string& problem) : std::runtime_error(problem) {}
  InputError(const Location& at, const std::string& problem)
      : std::runtime_error(at.str() + ": " + problem) {}
};

// A model or a text that needs more memory than the limit leaves.
class TooLarge : public InputError {
 public:
  using InputError::InputError;
};

}  // namespace onmt
