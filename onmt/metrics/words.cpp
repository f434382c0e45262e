#include "onmt/metrics/words.h"

#include <utf8proc.h>

#include <algorithm>

namespace onmt::words {
namespace {

bool is_one_of(char32_t character, std::u32string_view set) {
  return set.find(character) != std::u32string_view::npos;
}

// Whether the first character that is not an accent or apostrophe-like is a cased letter.
template <class Iterator>
bool cased_letter_follows(Iterator begin, const Iterator& end) {
  for (; begin != end; ++begin) {
    switch (utf8proc_category(*begin)) {
      case UTF8PROC_CATEGORY_LU:
      case UTF8PROC_CATEGORY_LL:
      case UTF8PROC_CATEGORY_LT:
        return true;
      case UTF8PROC_CATEGORY_MN:
      case UTF8PROC_CATEGORY_ME:
      case UTF8PROC_CATEGORY_CF:
      case UTF8PROC_CATEGORY_LM:
      case UTF8PROC_CATEGORY_SK:
        break;
      default:
        if (!is_one_of(*begin, U"'.:\u00b7\u0387\u2018\u2019")) return false;
    }
  }
  return false;
}

}  // namespace

std::u32string decode(std::string_view text) {
  std::u32string characters;
  while (!text.empty()) {
    utf8proc_int32_t character = 0;
    const auto length = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()),
                                         std::ssize(text), &character);
    characters += length > 0 ? static_cast<char32_t>(character) : U'\ufffd';
    text.remove_prefix(length > 0 ? length : 1);
  }
  return characters;
}

bool is_space(char32_t c) {
  return (c >= '\t' && c <= '\r') || (c >= 0x1c && c <= ' ') || (c >= 0x2000 && c <= 0x200a) ||
         is_one_of(c, U"\u0085\u00a0\u1680\u2028\u2029\u202f\u205f\u3000");
}

std::u32string lower(std::u32string_view text) {
  std::u32string result;
  for (auto at = text.begin(); at != text.end(); ++at) {
    if (*at == U'İ') {
      result += U"i\u0307";
    } else if (*at == U'Σ' && cased_letter_follows(std::make_reverse_iterator(at), text.rend()) &&
               !cased_letter_follows(at + 1, text.end())) {
      result += U'ς';
    } else {
      result += static_cast<char32_t>(utf8proc_tolower(*at));
    }
  }
  return result;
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
