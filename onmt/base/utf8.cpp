#include "onmt/base/utf8.h"

#include <utf8proc.h>

#include <array>

namespace onmt {
namespace {

std::size_t valid_prefix_size(std::string_view text) {
  const auto* bytes = reinterpret_cast<const utf8proc_uint8_t*>(text.data());
  std::size_t at = 0;
  while (at < text.size()) {
    if (bytes[at] < 0x80) {
      ++at;
      continue;
    }
    utf8proc_int32_t character = 0;
    const auto size = utf8proc_iterate(bytes + at, text.size() - at, &character);
    if (size <= 0) break;
    at += size;
  }
  return at;
}

bool is_continuation(char byte) { return (byte & 0xC0) == 0x80; }

}  // namespace

bool is_valid_utf8(std::string_view text) { return valid_prefix_size(text) == text.size(); }

std::string repair_utf8(std::string_view text) {
  std::string repaired;
  while (true) {
    const std::size_t valid = valid_prefix_size(text);
    repaired += text.substr(0, valid);
    if (valid == text.size()) return repaired;
    append_utf8(repaired, U'\uFFFD');
    text.remove_prefix(valid + 1);
  }
}

std::string_view cut_utf8(std::string_view text, std::size_t max_bytes) {
  if (text.size() <= max_bytes) return text;
  constexpr std::size_t kMostContinuations = 3;
  std::size_t end = max_bytes;
  while (end > 0 && max_bytes - end < kMostContinuations && is_continuation(text[end])) --end;
  return text.substr(0, end);
}

char32_t first_character(std::string_view text) {
  utf8proc_int32_t character = 0;
  const auto* bytes = reinterpret_cast<const utf8proc_uint8_t*>(text.data());
  return utf8proc_iterate(bytes, std::ssize(text), &character) > 0 ? character : U'\uFFFD';
}

void append_utf8(std::string& text, char32_t character) {
  std::array<utf8proc_uint8_t, 4> bytes{};
  const auto size = utf8proc_encode_char(static_cast<utf8proc_int32_t>(character), bytes.data());
  text.append(bytes.begin(), bytes.begin() + size);
}

}  // namespace onmt
