#pragma once

#include <gmock/gmock.h>

#include "onmt/base/error.h"

namespace onmt::testing {

// Matches a function that throws an InputError whose message has all of these parts.
template <class... Parts>
auto IsRefused(const Parts&... parts) {
  return ::testing::ThrowsMessage<InputError>(
      ::testing::AllOfArray({::testing::Matcher<std::string>(::testing::HasSubstr(parts))...}));
}

}  // namespace onmt::testing
