#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// Fields of protocol buffers, for the few messages of ONNX and TensorBoard that we write. A message
// is its fields, one after the other.
namespace onmt::protobuf {

std::string integer_field(int number, std::uint64_t value);
std::string float_field(int number, float value);
std::string double_field(int number, double value);
std::string bytes_field(int number, std::string_view bytes);  // Also text, or another message.

}  // namespace onmt::protobuf
