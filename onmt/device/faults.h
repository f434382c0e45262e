#pragma once

#include <c10/util/Exception.h>

#include <string>

// What LibTorch's exceptions mean.
namespace onmt {

// Test with this rather than by catching c10::OutOfMemoryError, which a GPU does not always throw.
bool is_out_of_memory(const c10::Error& error);

// The message for the user: without a stack trace, and with a remedy where we know one.
std::string explain(const c10::Error& error);

}  // namespace onmt
