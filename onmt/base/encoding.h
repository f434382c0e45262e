#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

struct UConverter;

namespace onmt {

bool is_known_encoding(const std::string& encoding);

// As UTF-8. Nothing if ICU does not know the encoding, or the bytes are not in it.
std::optional<std::string> decoded(std::string_view bytes, const std::string& encoding);

struct ByteOrderMark {
  std::string encoding = "UTF-8";
  std::size_t size = 0;  // 0 if the bytes start with no mark of UTF-8 or UTF-16.
};

ByteOrderMark byte_order_mark(std::string_view bytes);

// Turns bytes into UTF-8 as they come.
class StreamDecoder {
 public:
  explicit StreamDecoder(const std::string& encoding);

  // What is not in the encoding becomes invalid UTF-8, so that its line gets reported.
  void decode(std::string_view bytes, std::string& text);
  bool is_inside_character() const;

 private:
  std::shared_ptr<UConverter> converter_;
};

}  // namespace onmt
