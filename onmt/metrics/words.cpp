#include "onmt/metrics/words.h"

#include <algorithm>

#include "onmt/base/utf8.h"

namespace onmt::words {

std::u32string decode(std::string_view text) {
  std::u32string characters;
  while (!text.empty()) characters += take_code_point(text);
  return characters;
}

bool is_space(char32_t c) {
  return (c >= '\t' && c <= '\r') || (c >= 0x1c && c <= ' ') || (c >= 0x2000 && c <= 0x200a) ||
         std::u32string_view(U"\u0085\u00a0\u1680\u2028\u2029\u202f\u205f\u3000").find(c) !=
             std::u32string_view::npos;
}

std::vector<std::u32string> split(std::u32string_view text) {
  std::vector<std::u32string> words;
  for (auto at = text.begin(); (at = std::find_if_not(at, text.end(), is_space)) != text.end();) {
    const auto end = std::find_if(at, text.end(), is_space);
    words.emplace_back(at, end);
    at = end;
  }
  return words;
}

}  // namespace onmt::words
