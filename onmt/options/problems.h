#pragma once

#include <string>
#include <vector>

#include "onmt/base/error.h"

namespace onmt {

// Gathers everything that is wrong with a config, so that the user mends it in one go.
// A location without a file adds no prefix to the message.
class Problems {
 public:
  void error(const Location& at, const std::string& message);
  void warning(const Location& at, const std::string& message);
  void note(const Location& at, const std::string& message);

  const std::vector<std::string>& errors() const { return errors_; }
  const std::vector<std::string>& warnings() const { return warnings_; }
  const std::vector<std::string>& notes() const { return notes_; }

  // Throws one InputError that lists every error, if there is any.
  void throw_errors() const;

  // Logs and forgets the notes and warnings, then throws the errors.
  void report();

 private:
  std::vector<std::string> errors_;
  std::vector<std::string> warnings_;
  std::vector<std::string> notes_;
};

}  // namespace onmt
