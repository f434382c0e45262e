#pragma once

#include <fmt/format.h>

#include "onmt/base/error.h"
#include "onmt/base/utf8.h"
#include "onmt/device/faults.h"

namespace onmt {

// LibTorch's exceptions are no std::runtime_error, and their text ends with a stack trace.
template <class Work>
auto with_plain_errors(const Work& work) {
  try {
    return work();
  } catch (const c10::Error& error) {
    throw std::runtime_error(explain(error));
  }
}

inline void require_utf8(std::string_view text, std::size_t place) {
  if (!is_valid_utf8(text))
    throw InputError(fmt::format("segment {} is not valid UTF-8", place + 1));
}

}  // namespace onmt
