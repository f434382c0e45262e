#pragma once

#include <unicode/uchar.h>
#include <unicode/utf8.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace onmt {

inline constexpr std::string_view kPlaceholderOpen = "｟";
inline constexpr std::string_view kPlaceholderClose = "｠";

// With four hexadecimal digits after it, stands for a space that is part of a token.
inline constexpr std::string_view kEscape = "％";

// Text between these brackets is never cut, and keeps its case.
inline bool is_placeholder(std::string_view text) {
  const std::size_t open = text.find(kPlaceholderOpen);
  return open != std::string_view::npos &&
         text.find(kPlaceholderClose, open + kPlaceholderOpen.size() + 1) != std::string_view::npos;
}

// Takes the first character off a text that is not empty. A stray byte counts as U+FFFD.
inline UChar32 take_character(std::string_view& text) {
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(text.data());
  std::int64_t size = 0;
  UChar32 code = 0;
  // NOLINTNEXTLINE(bugprone-inc-dec-in-conditions): in ICU's macro.
  U8_NEXT_OR_FFFD(bytes, size, std::ssize(text), code);
  text.remove_prefix(size);
  return code;
}

enum class Casing : std::uint8_t { none, lower, capitalised, upper, mixed };

// A word, or a piece of one, before joiners, spacers and case markup are written.
struct Unit {
  std::string text;
  // Where there was no space, one of the two neighbours says so, and will carry the joiner.
  bool joins_left = false;
  bool joins_right = false;
  bool stands_alone = false;    // Its joiners or its spacer are tokens of their own.
  bool has_spacer = false;      // SentencePiece put one before it.
  bool continues_word = false;  // It is a subword, and not the first.
  Casing casing = Casing::none;
};

using Units = std::vector<Unit>;

}  // namespace onmt
