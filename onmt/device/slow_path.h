#pragma once

#include <string>

namespace onmt {

// Warns that a GPU does some work in a slow way. Each reason is logged once in a process.
void note_slow_path(const std::string& reason);

// Keeps this thread from noting slow paths for a scope, in which they are taken on purpose.
class ExpectSlowPaths {
 public:
  ExpectSlowPaths();
  ~ExpectSlowPaths();
  ExpectSlowPaths(const ExpectSlowPaths&) = delete;
  ExpectSlowPaths& operator=(const ExpectSlowPaths&) = delete;
};

}  // namespace onmt
