#include "onmt/base/protobuf.h"

#include <array>
#include <bit>

#include "onmt/base/error.h"

namespace onmt::protobuf {
namespace {

enum WireType { kVarint = 0, kFixed64 = 1, kSized = 2, kFixed32 = 5 };

[[noreturn]] void refuse_message() { throw InputError("a protocol buffer is malformed"); }

// Seven bits to a byte, the lowest first. The top bit says that more follow.
std::string varint(std::uint64_t value) {
  std::string bytes;
  for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
  return bytes + static_cast<char>(value);
}

std::uint64_t take_varint(std::string_view& rest) {
  std::uint64_t value = 0;
  for (int shift = 0; shift < 64 && !rest.empty(); shift += 7) {
    const std::uint64_t byte = static_cast<unsigned char>(rest.front());
    rest.remove_prefix(1);
    value |= (byte & 0x7f) << shift;
    if (byte < 0x80) return value;
  }
  refuse_message();
}

}  // namespace

std::string integer_field(int number, std::uint64_t value) {
  return varint(number << 3 | kVarint) + varint(value);
}

std::string float_field(int number, float value) {
  const auto bytes = std::bit_cast<std::array<char, sizeof(float)>>(value);
  return varint(number << 3 | kFixed32) + std::string(bytes.begin(), bytes.end());
}

std::string bytes_field(int number, std::string_view bytes) {
  return varint(number << 3 | kSized) + varint(bytes.size()) + std::string(bytes);
}

std::vector<Field> fields_of(std::string_view message) {
  std::vector<Field> fields;
  while (!message.empty()) {
    const std::uint64_t tag = take_varint(message);
    Field& field = fields.emplace_back(Field{.number = tag >> 3});
    const std::uint64_t type = tag & 7;
    if (type == kVarint) {
      field.integer = take_varint(message);
      continue;
    }
    if (type != kSized && type != kFixed32 && type != kFixed64) refuse_message();
    const std::uint64_t size = type == kSized ? take_varint(message) : type == kFixed32 ? 4 : 8;
    if (size > message.size()) refuse_message();
    field.bytes = message.substr(0, size);
    message.remove_prefix(size);
  }
  return fields;
}

}  // namespace onmt::protobuf
