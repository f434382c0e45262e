#pragma once

#include <bit>
#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>

#include "onmt/base/error.h"

namespace onmt {

static_assert(std::endian::native == std::endian::little, "The file formats are little-endian.");

// Reads untrusted bytes from front to back, and throws rather than pass their end.
class ByteCursor {
 public:
  explicit ByteCursor(std::string_view bytes) : rest_(bytes) {}

  std::string_view take(std::uint64_t count) {
    if (count > rest_.size()) throw InputError("the file is truncated or damaged");
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  ByteCursor& skip(std::uint64_t count) {
    take(count);
    return *this;
  }

  template <class Number>
  Number read() {
    Number number;
    take(sizeof number).copy(reinterpret_cast<char*>(&number), sizeof number);
    return number;
  }

  std::string_view rest() const { return rest_; }

 private:
  std::string_view rest_;
};

template <class Number>
  requires std::is_arithmetic_v<Number>
std::string bytes_of(Number number) {
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

template <class Number>
std::string numbers_as(std::initializer_list<std::uint64_t> numbers) {
  std::string bytes;
  for (const std::uint64_t number : numbers) bytes += bytes_of(static_cast<Number>(number));
  return bytes;
}

inline constexpr auto le16 = numbers_as<std::uint16_t>;
inline constexpr auto le32 = numbers_as<std::uint32_t>;
inline constexpr auto le64 = numbers_as<std::uint64_t>;

// Parsers see only bytes; this puts the file's name on what they throw.
template <class Parse>
auto naming_file(const std::string& path, Parse parse) {
  try {
    return parse();
  } catch (const InputError& error) {
    throw InputError({path}, error.what());
  }
}

}  // namespace onmt
