#include "onmt/formats/protobuf.h"

#include <google/protobuf/io/coded_stream.h>

#include <array>

#include "onmt/formats/bytes.h"

namespace onmt::protobuf {
namespace {

enum WireType { kVarint = 0, kFixed64 = 1, kSized = 2, kFixed32 = 5 };

std::string varint(std::uint64_t value) {
  std::array<std::uint8_t, 10> bytes{};
  return {bytes.data(),
          google::protobuf::io::CodedOutputStream::WriteVarint64ToArray(value, bytes.data())};
}

std::string key(int number, WireType type) { return varint(number << 3 | type); }

}  // namespace

std::string integer_field(int number, std::uint64_t value) {
  return key(number, kVarint) + varint(value);
}
std::string float_field(int number, float value) { return key(number, kFixed32) + bytes_of(value); }
std::string double_field(int number, double value) {
  return key(number, kFixed64) + bytes_of(value);
}
std::string bytes_field(int number, std::string_view bytes) {
  return (key(number, kSized) + varint(bytes.size())).append(bytes);
}

}  // namespace onmt::protobuf
