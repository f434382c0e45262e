#include "onmt/options/problems.h"

#include <fmt/ranges.h>

#include <utility>

#include "onmt/base/log.h"

namespace onmt {
namespace {

std::string located(const Location& at, const std::string& message) {
  return at.file.empty() ? message : at.str() + ": " + message;
}

}  // namespace

void Problems::error(const Location& at, const std::string& message) {
  errors_.push_back(located(at, message));
}

void Problems::warning(const Location& at, const std::string& message) {
  warnings_.push_back(located(at, message));
}

void Problems::note(const Location& at, const std::string& message) {
  notes_.push_back(located(at, message));
}

void Problems::throw_errors() const {
  if (errors_.size() == 1) throw InputError(errors_.front());
  if (errors_.size() > 1) {
    throw InputError(fmt::format("{} problems:\n  {}", errors_.size(), fmt::join(errors_, "\n  ")));
  }
}

void Problems::report() {
  for (const auto& note : std::exchange(notes_, {})) log::write(log::Level::info, note);
  for (const auto& warning : std::exchange(warnings_, {})) log::write(log::Level::warning, warning);
  throw_errors();
}

}  // namespace onmt
