#pragma once

#include <sys/types.h>

#include <optional>
#include <span>
#include <string>

namespace onmt {

// Another run of this program, which cannot outlive this process or this object. It is deaf to
// the stop signals: a terminal or a scheduler sends those to its parent too.
class Child {
 public:
  // `variables` are NAME=value, and come before those of our own environment.
  Child(std::span<const std::string> arguments, std::span<const std::string> variables);
  ~Child();
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;

  // Nothing while it runs; then, as the shell gives it, 128 + N after signal N.
  std::optional<int> status();

 private:
  pid_t id_ = 0;
  std::optional<int> status_;
};

// Has this process killed when the one that started it ends.
void end_with_parent();
void outlive_parent();

}  // namespace onmt
