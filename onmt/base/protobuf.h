#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// The wire format of protocol buffers. A message is its fields, one after the other, and a field
// is its number and kind, and then its value.
namespace onmt::protobuf {

std::string integer_field(int number, std::uint64_t value);
std::string float_field(int number, float value);
std::string bytes_field(int number, std::string_view bytes);  // Also text, or another message.

struct Field {
  std::uint64_t number = 0;
  std::uint64_t integer = 0;
  std::string_view bytes;  // Of any field but an integer.
};

// Throws InputError if the message is malformed.
std::vector<Field> fields_of(std::string_view message);

}  // namespace onmt::protobuf
